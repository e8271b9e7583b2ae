# Which router suits prompts that share long openings, and how does that change with the load?
# Together the openings are too large for one replica's cache, and fit when each replica keeps its own share.
#
#   harness factorial routing.yaml
#   harness factorial routing.yaml --set 'workload={trace: conversation_trace.jsonl}' \
#     --set warmup=400 --set 'factors.fleet.staleness_s=[0, 0.05]'      on the Mooncake trace
name: routing
seed: 1
replications: 5
warmup: 2000
metrics: [ttft_mean, ttft_p99, prefix_hit_rate, tpot_mean, e2e_mean]

workload:
  arrivals: {process: poisson, rate: 30}
  lengths: {input: {dist: normal, mean: 4600, sd: 150}, output: {dist: exponential, mean: 200}}
  prefix: {tokens: 4096, groups: 400}
  prefix_block_tokens: 512
  requests: 4000

engine:
  max_num_batched_tokens: 8192
  latency: {gpu: h100, model: llama-3.1-8b}

fleet:
  replicas: 8

factors:
  fleet.router: [round-robin, random, least-loaded, power-of-two, llm-d]
  workload.load: [1, 1.5]
