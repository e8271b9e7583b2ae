package engine_test

import (
	"fmt"
	"math"
	"testing"

	"harness/sim/engine"
)

// Steps last 1 s, so the first request's first token comes at 1, and so does the pass that must admit the second.
func TestARequestSubmittedAtAFirstTokenIsNotJumpedOver(t *testing.T) {
	for _, async := range []bool{false, true} {
		for _, pause := range []float64{1.5, 3.5, math.Inf(1)} {
			var r *engine.Replica
			start := math.NaN()
			e := newEngine(t, engine.Config{AsyncScheduling: &async, Latency: constant(1)})
			r = e.NewReplica(engine.ReplicaOptions{Observer: engine.Observer{FirstToken: func(at float64, q *engine.Record) {
				if q.ID == 0 {
					r.Submit(engine.Request{ID: 1, Arrival: at, Input: 4, Output: 2})
				} else {
					start = q.Start
				}
			}}})
			r.Submit(engine.Request{Input: 4, Output: 20})
			r.Advance(pause)
			r.Advance(math.Inf(1))
			same(t, fmt.Sprintf("start, with async %v and a pause at %v", async, pause), start, 1)
		}
	}
}
