# After six healthy hours the load doubles, to more than the replica can serve. How soon does each alert fire,
# and how much does a stricter objective gain?
#
#   harness factorial alerts.yaml       times to detect, with intervals
#   harness metrics audit alerts.yaml   the timeline of one run
name: alerts
seed: 1
replications: 8
warmup: 0
metrics: [time_to_detect, time_to_detect_high_ttft, time_to_detect_fast_burn, time_to_detect_backlog, detected, false_alarms]

workload:
  lengths: {input: 512, output: {dist: normal, mean: 64, sd: 16}}
  arrivals:
    process: stages
    stages:
      - {rate: 1.5, duration_s: 21600}   # fills the longest window
      - {rate: 3, duration_s: 1200}      # the replica serves 2.5 requests a second

engine:
  max_num_seqs: 16
  num_gpu_blocks: 2049
  latency: {step_s: 0.1, gpu: l40s}   # the GPU is for its power only

telemetry:
  ttft_s: 2.5
  onset_s: 21600

factors:
  telemetry.target: [0.99, 0.999]
