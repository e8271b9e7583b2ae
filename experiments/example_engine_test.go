package experiments_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"harness/experiments"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim/engine"
)

// earliestDeadline allows each request 10 ms per prompt token, and admits the one whose time runs out first.
type earliestDeadline struct{}

func (earliestDeadline) Rank(c engine.Candidate) float64 { return c.Arrival + 0.01*float64(c.Input) }

const deadlineStudy = `
warmup: 200
metrics: [ttft_p50]
workload:
  arrivals: {process: poisson, rate: 9}
  lengths: {input: {dist: exponential, mean: 500}, output: 100}
  requests: 4000
engine: {max_num_seqs: 10, num_gpu_blocks: 4000, latency: {step_s: 0.01}}
factors: {engine.policy: [fcfs, deadline]}
`

func Example_enginePolicy() {
	policies := map[string]engine.Policy{"deadline": earliestDeadline{}}
	s, err := study.Parse("deadline.yaml", []byte(deadlineStudy), study.Options{EnginePolicies: policies})
	if err != nil {
		log.Fatal(err)
	}
	d, err := experiments.Factorial(context.Background(), s, runner.New(runner.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	verdict, _, _ := strings.Cut(d.Answer[0], ":")
	fmt.Println(verdict)
	// Output: deadline has the lowest median time to first token
}
