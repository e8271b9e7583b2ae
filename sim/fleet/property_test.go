package fleet_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/fleet"
)

func outcome(out *sim.Outcomes, i int) []any {
	return []any{out.Arrival[i], out.Start[i], out.FirstToken[i], out.Finish[i], out.Status[i], out.Preemptions[i]}
}

func TestOneReplicaEqualsTheEngine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, run := drawEngine(t), drawRun(t)
		run.Workload.Concurrency = pick(t, "concurrency", 0, 0, 1, 7)
		want := must(must(engine.New(c, engine.Environment{})).NewSimulator().Simulate(run))
		got := must(must(fleet.New(fleet.Config{Router: drawRouter(t)}, c, fleet.Environment{})).NewSimulator().Simulate(run))
		for i := range run.Workload.Len() {
			same(t, "request", outcome(got, i), outcome(want, i))
		}
		for name, value := range want.Values {
			same(t, name, got.Values[name], value)
		}
		same(t, "end and warnings", []any{got.End, got.Warnings}, []any{want.End, want.Warnings})
	})
}

// part returns the requests of a run that a fleet sent to one replica, and their ids.
func part(w *sim.Workload, replicaOf []int32, replica int) (own *sim.Workload, ids []int) {
	own = new(sim.Workload)
	own.Prefixes.Offsets = []int{0}
	for i, r := range replicaOf {
		if int(r) == replica {
			own.Arrival, own.Input, own.Output = append(own.Arrival, w.Arrival[i]), append(own.Input, w.Input[i]), append(own.Output, w.Output[i])
			own.Priority, own.Prefixes.IDs = append(own.Priority, w.Priority[i]), append(own.Prefixes.IDs, w.Prefixes.At(i)...)
			own.Prefixes.Offsets, ids = append(own.Prefixes.Offsets, len(own.Prefixes.IDs)), append(ids, i)
		}
	}
	return own, ids
}

// Whatever the router, each replica does what a bare engine does with its share; round-robin deals from replica 0.
func TestFleetEqualsItsReplicasApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, run := drawEngine(t), drawRun(t)
		config := fleet.Config{Replicas: pick(t, "replicas", 2, 3, 5), Router: pick(t, "which", "round-robin", drawRouter(t))}
		got := must(must(fleet.New(config, c, fleet.Environment{})).NewSimulator().Simulate(run))
		for i, replica := range got.Replica {
			if config.Router == "round-robin" {
				same(t, "replica", int(replica), i%config.Replicas)
			}
		}
		for replica := range config.Replicas {
			if own, ids := part(run.Workload, got.Replica, replica); len(ids) > 0 {
				want := must(must(engine.New(c, engine.Environment{})).NewSimulator().Simulate(sim.Run{Workload: own}))
				for j, i := range ids {
					same(t, "request", outcome(got, i), outcome(want, j))
				}
			}
		}
	})
}

// The fast least-loaded router chooses as a scan does that counts the requests in flight from the outcomes.
func TestLeastLoadedTakesTheFewestInFlight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, run := drawEngine(t), drawRun(t)
		c.Latency.Delivery = 0
		config := fleet.Config{Replicas: pick(t, "replicas", 2, 3, 5), Router: "least-loaded", StalenessS: new(pick(t, "staleness", 0, 0, 2.0))}
		out := must(must(fleet.New(config, c, fleet.Environment{})).NewSimulator().Simulate(run))
		for i, seen := range out.Arrival {
			polled := *config.StalenessS > 0
			if polled {
				seen = 2 * math.Floor(seen/2)
			}
			counts, fewest := make([]int, config.Replicas), 0
			for j := range i {
				if out.Finish[j] > seen && (!polled || out.Arrival[j] < seen) {
					counts[out.Replica[j]]++
				}
			}
			for r, n := range counts {
				if n < counts[fewest] {
					fewest = r
				}
			}
			same(t, "replica", int(out.Replica[i]), fewest)
		}
	})
}
