format_version: 1
name: stored
replications: 3
warmup: 2
metrics: [ttft_mean]
workload: {trace: trace.parquet, arrivals: resample, requests: 12}
engine: {latency: latency.yaml}
factors: {engine.max_num_seqs: [1, 4]}
