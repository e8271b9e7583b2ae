package experiments_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"harness/experiments"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim/autoscale"
	"harness/sim/engine"
	"harness/sim/fleet"
)

// byPrefix sends prompts that open alike to the same replica.
type byPrefix struct{}

func (byPrefix) Route(q *engine.Request, replicas *fleet.View) int {
	if len(q.Prefix) == 0 {
		return replicas.Draw(replicas.Len())
	}
	return int(q.Prefix[0] % uint64(replicas.Len()))
}

const routerStudy = `
warmup: 200
metrics: [prefix_hit_rate]
workload:
  arrivals: {process: poisson, rate: 10}
  lengths: {input: 300, output: 20}
  prefix: {tokens: 256, groups: 40}
  requests: 600
engine: {num_gpu_blocks: 300, latency: {step_s: 0.01}}
fleet: {replicas: 4}
factors: {fleet.router: [round-robin, by-prefix]}
`

func Example_router() {
	routers := map[string]func() fleet.Router{"by-prefix": func() fleet.Router { return byPrefix{} }}
	printVerdict(routerStudy, study.Options{Routers: routers})
	// Output: by-prefix has the highest prefix cache hit rate
}

// byRate asks for a replica for every five requests a second.
type byRate struct{}

func (byRate) Decide(o *autoscale.Observation) (d autoscale.Decision) {
	for _, r := range o.Replicas {
		d.Replicas += r.ArrivalRate / 5
	}
	return d
}

const autoscalerStudy = `
warmup: 0
metrics: [ttft_p95]
workload:
  arrivals: {process: stages, stages: [{rate: 2, end_rate: 14, duration_s: 900}]}
  lengths: {input: 100, output: 100}
engine: {max_num_seqs: 10, num_gpu_blocks: 4000, latency: {step_s: 0.01}}
fleet: {startup_s: 60}
factors: {fleet.autoscaler.policy: [wva-v1, by-rate]}
`

func Example_autoscaler() {
	policies := map[string]func() autoscale.Policy{"by-rate": func() autoscale.Policy { return byRate{} }}
	printVerdict(autoscalerStudy, study.Options{Autoscalers: policies})
	// Output: by-rate has the lowest p95 time to first token
}

func printVerdict(text string, o study.Options) {
	s, err := study.Parse("study.yaml", []byte(text), o)
	if err != nil {
		log.Fatal(err)
	}
	d, err := experiments.Factorial(context.Background(), s, runner.New(runner.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	verdict, _, _ := strings.Cut(d.Answer[0], ":")
	fmt.Println(verdict)
}
