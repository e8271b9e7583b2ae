# Two tenants on a vLLM dashboard, one healthy and one saturated: how far are its numbers from the truth?
# The loads, limits and step times are those of k8s-ai-observability by Chris Adkin.
#
#   harness metrics audit tenants.yaml    exact percentiles beside histogram_quantile, and when each alert fires
#   harness metrics export tenants.yaml   the run as vLLM's metrics, for Prometheus to backfill
#   harness metrics serve tenants.yaml    the same live, on /metrics
#   harness factorial tenants.yaml        replicated, with the time to detect
name: tenants
seed: 1
replications: 5
warmup: 0
metrics: [ttft_p95, e2e_mean, drop_rate, time_to_detect@saturated]

workload:
  duration_s: 1800
  lengths:
    input: {dist: normal, mean: 512, sd: 128}
    output: {dist: normal, mean: 256, sd: 64}
  tenants:
    - name: steady
      model: sim-llama-3-8b-steady
      arrivals: {process: poisson, rate: 1.8}
      prefix: 176   # about 35% of a prompt
    - name: saturated
      model: sim-llama-3-8b-saturated
      arrivals: {process: poisson, rate: 6}
      prefix: 80    # about 15%

engine:
  max_num_seqs: 16
  max_model_len: 8192
  num_gpu_blocks: 2049   # 32,768 tokens
  latency:
    gpu: l40s                     # for its power only
    step_s: 0.015
    token_s: 0.00046875           # a full batch of 16 decodes takes half as long again
    knee_tokens: 16
    token_past_knee_s: 0.000116   # a prompt of 512 tokens takes 0.08 s

fleet:
  pools:   # each holds 176 requests at most, and rejects the rest
    - {model: sim-llama-3-8b-steady, max_in_flight: 176}
    - {model: sim-llama-3-8b-saturated, max_in_flight: 176}

telemetry:
  ttft_s: 2.5
  target: 0.99
