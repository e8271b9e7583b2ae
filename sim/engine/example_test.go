package engine_test

import (
	"fmt"
	"log"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/latency"
)

// earliestDeadline allows each request 10 ms per prompt token, and serves the one whose time runs out first.
type earliestDeadline struct{}

func (earliestDeadline) Rank(c engine.Candidate) float64 { return c.Arrival + 0.01*float64(c.Input) }

func ExamplePolicy() {
	env := engine.Environment{Policies: map[string]engine.Policy{"deadline": earliestDeadline{}}}
	workload := &sim.Workload{Arrival: []float64{0, 0.5, 0.6}, Input: []int32{10, 900, 20}, Output: []int32{2, 2, 2}}
	for _, policy := range []string{"fcfs", "deadline"} {
		e, err := engine.New(engine.Config{
			Policy: policy, MaxNumSeqs: 1,
			Latency: latency.Config{Coefficients: latency.Coefficients{Step: 1}},
		}, env)
		if err != nil {
			log.Fatal(err)
		}
		out, err := e.NewSimulator().Simulate(sim.Run{Workload: workload})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(policy, out.Finish)
	}
	// Output:
	// fcfs [2 4 6]
	// deadline [2 6 4]
}

func ExampleReplica() {
	e, err := engine.New(engine.Config{Latency: latency.Config{Coefficients: latency.Coefficients{Step: 1}}}, engine.Environment{})
	if err != nil {
		log.Fatal(err)
	}
	r := e.NewReplica(engine.ReplicaOptions{Observer: engine.Observer{Ended: func(at float64, q *engine.Record) {
		fmt.Println("request", q.ID, q.Status, "at", at)
	}}})
	r.Submit(engine.Request{ID: 0, Input: 100, Output: 3})
	slow, _ := r.Submit(engine.Request{ID: 1, Input: 100, Output: 1000})
	r.Advance(2.5)
	fmt.Println(r.Load().Running, "running")
	r.Abort(30, slow)
	// Output:
	// 2 running
	// request 0 finished at 3
	// request 1 dropped at 30
}
