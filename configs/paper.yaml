# The recipe of the BurstGPT queueing study, faults included: its plain lognormal fits keep neither the trace's load nor
# its bursts. To answer a question of your own, start from study.yaml.
#
#   harness paper                  the whole study, with a verdict on each published claim
#   harness factorial paper.yaml   its factorial design alone
name: paper
seed: 1
replications: 10
warmup: 1000
streams: [queue.policy]   # the policies of a cell share random numbers
metrics: [wait_mean, wait_p99, drop_rate]

workload:
  trace: builtin:burstgpt
  arrivals: {process: fitted, family: lognormal, rescale: false, drop_zero_gaps: true}
  lengths: {from: fitted, family: lognormal, rescale: false}
  requests: 5000

queue:
  policy: fcfs
  max_batch: 8
  tokens_per_second: 14

factors:
  queue.policy: [fcfs, sjf, batching]
  workload.load: [0.7, 1.0, 1.3]
  queue.capacity: [inf, 100]
