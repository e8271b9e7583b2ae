# Does bulk eviction make the running count oscillate under overload, and does a cap on evictions cure it?
# Llama-2-7B on one RTX 3090 takes ShareGPT chats in pulses. docs/guides/engine.md has the finding.
#
#   harness factorial overload.yaml
#   harness simulate overload.yaml --set scheduler=bulk   one run under heavy pulses, plotted over time
name: overload
seed: 1
replications: 10
warmup: 0   # a benchmark of 1,000 requests, measured whole
metrics: [running_swing, output_throughput, ttft_mean, tpot_mean, preemptions, e2e_mean, running_mean]

workload:
  trace: builtin:sharegpt
  arrivals: {process: pulses, rate: 15, pulse_requests: 20, pause_s: 4}
  lengths: empirical
  requests: 1000

engine:
  scheduler: vllm-v1
  version: "0.19"
  max_model_len: 4096
  latency: {gpu: rtx3090, model: llama-2-7b}

factors:
  scheduler:
    v1: {engine.scheduler: vllm-v1}
    bulk: {engine.scheduler: bulk-evict}
    bulk-cap-1: {engine.scheduler: bulk-evict, engine.max_evictions_per_step: 1}
    bulk-cap-0: {engine.scheduler: bulk-evict, engine.max_evictions_per_step: 0}
  workload.arrivals:
    light: {process: pulses, rate: 3, pulse_requests: 10, pause_s: 3}
    heavy: {process: pulses, rate: 15, pulse_requests: 20, pause_s: 4}
