# The textbook queue: Poisson arrivals, exponential service and one server. At ρ = 0.8 the mean wait is 4 s.
#
#   harness theory mm1.yaml   the closed forms
#   harness verify mm1.yaml   the simulator against them
name: mm1
seed: 1
replications: 20
warmup: 2000

workload:
  arrivals: {process: poisson, rate: 0.8}
  requests: 50000

queue:
  policy: fcfs
  service: {dist: exponential, mean: 1}
