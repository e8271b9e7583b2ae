# How does one vLLM replica take ShareGPT chats as they come faster and in bursts?
#
#   harness factorial sharegpt.yaml                      on the built-in synthetic stand-in
#   harness factorial sharegpt.yaml --trace chats.json   on real conversations
name: sharegpt
seed: 1
replications: 10
metrics: [ttft_mean, ttft_p95, tpot_mean, e2e_mean, output_throughput]

workload:
  trace: builtin:sharegpt   # lengths only, so the arrivals come from a model
  arrivals: {process: gamma, rate: 20, burstiness: 1}   # as in vllm bench serve: 1 is Poisson
  lengths: empirical        # pairs of prompt and reply, drawn from the trace
  requests: 3000

engine:
  scheduler: vllm-v1
  max_num_seqs: 256
  max_num_batched_tokens: 2048
  latency: {gpu: h100, model: llama-3.1-8b}

factors:
  workload.arrivals.burstiness: [1, 0.25]
  workload.arrivals.rate: [20, 35, 50]
