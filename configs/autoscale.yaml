# Does WVA's V2 analyzer cycle under steady load, do thresholds and windows cure that, and which parts of the
# rate-anchored fix help? Two fixed replicas are the control.
#
#   harness factorial autoscale.yaml --set replications=20   the comparison, with cost against tail latency
#   harness simulate autoscale.yaml                          the timeline of one hour under V2
name: autoscale
seed: 1
replications: 5
warmup: 10800   # the first ten minutes of the 1000/250 load
metrics: [ttft_p99, sheds, reversals, replicas_mean, gpu_hours, time_outside_slo, slo_attainment, kv_usage]
slo: {ttft_p99: 1}

workload:
  arrivals:
    process: stages
    stages: [{rate: 16, duration_s: 300}, {rate: 20, duration_s: 300}, {rate: 24, duration_s: 3000}]
  lengths: {input: {dist: normal, mean: 1000, sd: 50}, output: {dist: normal, mean: 250, sd: 25}}

engine:
  max_num_seqs: 1024
  max_num_batched_tokens: 8192
  num_gpu_blocks: 27501   # 440,000 tokens
  latency:                # set by hand, so that one replica serves about 23 requests of 1000/250 a second
    gpu: h100
    step_s: 0.008
    token_s: 0.00001
    prefill_token_s: 0.000012
    context_s: 0.000000049

fleet:
  router: llm-d
  staleness_s: 0
  startup_s: 90
  autoscaler:
    policy: wva-v2
    max_replicas: 10
    wva: {scale_up_threshold: 0.75, scale_down_boundary: 0.6, max_num_seqs: 256}
    hpa: {scale_up: {policies: [{percent: 100}]}, scale_down: {window_s: 300}}

factors:
  policy:
    fixed-2: {fleet.autoscaler.policy: fixed, fleet.replicas: 2}
    keda: {fleet.autoscaler.policy: keda}   # 16 running or 50 waiting per replica
    v1: {fleet.autoscaler.policy: wva-v1}
    v2: {fleet.autoscaler.policy: wva-v2}
    v2-thresholds: {fleet.autoscaler.wva.scale_up_threshold: 0.85, fleet.autoscaler.wva.scale_down_boundary: 0.5}
    v2-window: {fleet.autoscaler.hpa.scale_down: {window_s: 600, policies: [{pods: 1, period_s: 120}]}}
    ceiling: {fleet.autoscaler.wva.ceiling: true}
    ceiling+residence: {fleet.autoscaler.wva.ceiling: true, fleet.autoscaler.wva.residence_scaling: true}
    guard: {fleet.autoscaler.wva.scale_down_guard: true}
    guard-no-expiry: {fleet.autoscaler.wva.scale_down_guard: true, fleet.autoscaler.wva.expiry_s: inf}
  load:
    1000/250: {workload.load: 1}
    100/1000:
      workload.arrivals.stages: [{rate: 13, duration_s: 300}, {rate: 16, duration_s: 300}, {rate: 20, duration_s: 3000}]
      workload.lengths: {input: {dist: normal, mean: 100, sd: 5}, output: {dist: normal, mean: 1000, sd: 100}}
      fleet.autoscaler.wva.max_num_seqs: 1024
      warmup: 8700
