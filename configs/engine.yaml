# Does serving short prompts first help a vLLM replica, and how does that depend on its load and its KV cache?
# Llama-3.1-8B on an RTX 4090, with step times fitted to a real server. docs/guides/engine.md has the finding.
#
#   harness factorial engine.yaml                         on the built-in synthetic stand-in
#   harness factorial engine.yaml --trace BurstGPT_1.csv  on a real trace; choose loads that suit its rate
name: engine
seed: 1
replications: 10
warmup: 500
metrics: [ttft_mean, ttft_p99, tpot_mean, e2e_mean, slo_attainment, preemptions, kv_usage]
goodput: {ttft: 2, tpot: 0.1}   # seconds within which a request counts as good

workload:
  trace: builtin:burstgpt
  arrivals: resample   # blocks of the trace, bursts included
  requests: 10000
  load: 40             # the trace brings 0.03 requests a second

engine:
  scheduler: vllm-v1
  policy: fcfs
  latency: {preset: rtx4090-llama-3.1-8b}

factors:
  engine.policy: [fcfs, sjf]
  workload.load: [20, 40, 60]
  engine.num_gpu_blocks: [1294, 2588]   # of 16 tokens; the real server had 2,588
