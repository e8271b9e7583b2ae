package fleet_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"harness/sim"
	"harness/sim/autoscale"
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

func drawLimits(t *rapid.T) string {
	return fmt.Sprintf("{router: %s, replicas: %d, staleness_s: %v, max_in_flight: %s, timeout_s: %s, startup_s: %d, grace_s: %s, gateway: %s}",
		drawRouter(t), pick(t, "replicas", 1, 3), pick(t, "staleness", 0, 0, 1.5), pick(t, "cap", "inf", "inf", "20"),
		pick(t, "timeout", "inf", "inf", "9"), pick(t, "startup", 0, 4, 25), pick(t, "grace", "inf", "0", "3", "25"),
		pick(t, "gateway", "null", "null", "{concurrency: 3}", "{concurrency: 1, capacity: 5, timeout_s: 4}", "{detector: utilization}"))
}

// Through any scaling, every request ends once, reaches only a ready replica, and is somewhere at every tick.
// Watching all that changes nothing.
func TestRequestsAreConserved(t *testing.T) {
	reused := newFleet("{}", oneAtATime).NewObservedSimulator(fleet.Observer{})
	rapid.Check(t, func(t *rapid.T) {
		replica, run := drawEngine(t), drawRun(t)
		replica.Latency.Delivery, run.Workload.Concurrency = 0, pick(t, "concurrency", 0, 0, 9)
		f := scripted(drawLimits(t), replica, rapid.SliceOfN(rapid.SampledFrom([]float64{1, 1, 2, 3, 6}), 8, 20).Draw(t, "sizes")...)

		n := run.Workload.Len()
		ends, endedAt, held := make([]int, n), make([]float64, n), map[float64]int{}
		var lives [][fleet.Stopped + 1]float64 // when each replica entered each phase
		out := must(f.NewObservedSimulator(fleet.Observer{
			Attach: func(r fleet.Replica) engine.Observer {
				lives = append(lives, [...]float64{0, math.Inf(1), math.Inf(1), math.Inf(1)})
				return engine.Observer{Step: func(*engine.Step) {}, Ended: func(at float64, q *engine.Record) {
					ends[q.ID], endedAt[q.ID] = ends[q.ID]+1, at
					if life := lives[r.ID]; q.Arrival < life[fleet.Ready] || q.Arrival > life[fleet.Draining] || at > life[fleet.Stopped] {
						t.Fatalf("request %d was on replica %d from %v to %v, whose life is %v", q.ID, r.ID, q.Arrival, at, life)
					}
				}}
			},
			Changed: func(at float64, r fleet.Replica, now fleet.Phase) { lives[r.ID][now] = at },
			Lost: func(at float64, l fleet.Loss) {
				if l.Replica < 0 {
					ends[l.Request.ID], endedAt[l.Request.ID] = ends[l.Request.ID]+1, at
				}
			},
			TickS: math.Pi,
			Tick: func(at float64, pools []fleet.PoolState) {
				held[at] = pools[0].Queued
				for _, r := range pools[0].Replicas {
					held[at] += r.Load.Requests()
				}
			},
		}).Simulate(run))

		same(t, "ends", ends, slices.Repeat([]int{1}, n))
		for at, got := range held {
			want := 0
			for i := range n {
				if out.Arrival[i] < at && at < endedAt[i] {
					want++
				}
			}
			same(t, fmt.Sprint("requests held at ", at), got, want)
		}
		lost := 0.0
		for i, status := range out.Status {
			if same(t, "has a finish", !math.IsNaN(out.Finish[i]), status == sim.Finished); status != sim.Finished && i >= run.Warmup {
				lost++
			}
		}
		same(t, "lost", out.Values["dropped"]+out.Values["rejected"], lost)
		reused.Use(f)
		same(t, "unwatched", *must(reused.Simulate(run)), *out)
	})
}

// Nothing that an autoscaler is shown depends on requests yet to come, or on the length of a reply that has not ended.
// Between scrapes it learns nothing of the load.
func TestAutoscalersSeeOnlyThePast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		replica, run := drawEngine(t), drawRun(t)
		replica.Policy, replica.Latency.Delivery, replica.NumGPUBlocks, replica.MaxModelLen = "fcfs", 0, 4000, 400 // so that no length is refused
		c := parse[fleet.Config](drawLimits(t))
		c.Autoscaler = new(parse[autoscale.Config]("{policy: spy, scrape_s: 10, period_s: 3, hpa: {sync_s: 3, scale_down: {window_s: 0}}}"))
		scrape := pick(t, "scrape", 10.0, 20, 40)
		watch := func(w *sim.Workload) (seen []string, out *sim.Outcomes) {
			spy := autoscale.PolicyFunc(func(o *autoscale.Observation) autoscale.Decision {
				if o.Now < scrape+10 {
					seen = append(seen, fmt.Sprintf("%+v", *o))
				}
				return autoscale.Decision{Replicas: float64(1 + o.Replicas[0].Running%3)}
			})
			env := fleet.Environment{Autoscalers: map[string]func() autoscale.Policy{"spy": func() autoscale.Policy { return spy }}}
			out = must(must(fleet.New(c, replica, env)).NewSimulator().Simulate(sim.Run{Workload: w}))
			return seen, out
		}
		want, out := watch(run.Workload)
		other := *run.Workload
		other.Input, other.Output = slices.Clone(other.Input), slices.Clone(other.Output)
		for i, arrival := range other.Arrival {
			if arrival > scrape {
				other.Input[i] += 40
			}
			if arrival > scrape || out.Finish[i] > scrape+5 { // by then no step with its last token had begun
				other.Output[i] += 50
			}
		}
		got, _ := watch(&other)
		n := min(len(got), len(want)) // either run may end first
		same(t, "observations", got[:n], want[:n])
	})
}
