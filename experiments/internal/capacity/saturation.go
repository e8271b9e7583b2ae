package capacity

import (
	"context"
	"fmt"
	"math"

	"harness/experiments/study"
	"harness/sim"
	"harness/stats"
)

// Saturation is the rate at which a system works off a backlog that never runs dry. It is stable only below that rate.
type Saturation struct {
	Rate, Low, High float64 // requests per second

	// Drain is the share of the measurement that passed after the last request had started, with the system part
	// empty. Rate and Low are too low by at most that much. High allows for it.
	Drain float64
	// RunDrain is the same for a run of the study's own length. If it is large, a run holds only a few batches.
	RunDrain float64
}

const (
	wantedDrain    = 0.01
	longestBacklog = 200_000 // requests, unless a run is over a quarter of that
	longBacklogs   = 4       // replications; even, for antithetic pairs
)

// saturation is exact for a queue. Anything else is flooded with the requests of a run, and timed. Longer runs
// then refine the figure, unless it is known to be enough already.
func (s *Search) saturation(ctx context.Context, c *study.Cell, enough float64) (*Saturation, error) {
	if load := c.Load(); !math.IsNaN(load) {
		rate := c.Source.Facts().Rate / load
		return &Saturation{Rate: rate, Low: rate, High: rate}, nil
	}
	c, err := s.Study.Vary(ctx, c, unhindered(c)...)
	if err != nil {
		return nil, err
	}
	runs := min(s.Replications, longBacklogs)
	if c.Source.Windows() > 0 {
		runs = s.Replications
	}
	short, err := s.flood(ctx, c, runs, math.Inf(1))
	if err != nil || short.Drain <= wantedDrain || short.Low >= enough {
		return short, err
	}
	n := float64(c.Source.Requests())
	changes := longer(c, min(short.Drain/wantedDrain, max(4, longestBacklog/n)))
	if changes == nil {
		return short, nil
	}
	if c, err = s.Study.Vary(ctx, c, changes...); err != nil {
		return short, ctx.Err() // a workload that cannot be lengthened keeps the cautious figure
	}
	runs = longBacklogs
	if c.Source.Windows() > 0 || c.Repeats() {
		runs = 1
	}
	long, err := s.flood(ctx, c, runs, short.pace())
	if err != nil {
		return nil, err
	}
	long.RunDrain = short.Drain
	return long, nil
}

// longer returns the changes that give a run the same mix of requests, but some times more. A replay gets all its
// windows in one.
func longer(c *study.Cell, times float64) (changes []string) {
	w := c.Config.Workload
	windows := c.Source.Windows()
	switch {
	case windows > 0:
		times, changes = float64(windows), []string{"replications=1"}
	case scheduled(w) && len(w.Tenants) == 0:
		changes = []string{assign("workload.load", loadOf(c)*times)}
	case !c.Source.Facts().Stationary:
		return nil
	}
	switch {
	case w.DurationS > 0 && (windows > 0 || !scheduled(w)):
		changes = append(changes, assign("workload.duration_s", w.DurationS*times))
	case w.Requests > 0 || windows == 0 && !scheduled(w):
		changes = append(changes, fmt.Sprintf("workload.requests=%.0f", float64(c.Source.Requests())*times))
	}
	return changes
}

// flood hands an engine all its requests at once. A router would send those all to the replica that last looked best,
// so a fleet gets them at about twice the rate that it can serve, from a first guess at that pace.
func (s *Search) flood(ctx context.Context, c *study.Cell, runs int, pace float64) (*Saturation, error) {
	if c.Config.Fleet == nil {
		return s.workOff(ctx, c, runs, math.Inf(1))
	}
	for {
		found, err := s.workOff(ctx, c, runs, pace)
		if err != nil || math.IsInf(found.Rate, 1) || !math.IsInf(pace, 1) && found.pace() < 1.5*pace {
			return found, err
		}
		pace = found.pace()
	}
}

func (s *Saturation) pace() float64 { return 2 * s.Rate / (1 - min(s.Drain, 0.5)) }

// workOff times runs whose requests come at a pace. The rate is all their requests over all their seconds.
func (s *Search) workOff(ctx context.Context, c *study.Cell, runs int, pace float64) (*Saturation, error) {
	backlogged := *c
	backlogged.System, backlogged.Warmup = backlog{c.System, pace}, 0
	requests, seconds, drains := make([]float64, runs), make([]float64, runs), make([]float64, runs)
	err := s.Runner.Each(ctx, []*study.Cell{&backlogged}, 0, runs, func(_, i int, _ sim.Run, out *sim.Outcomes) error {
		last := 0.0
		for _, start := range out.Start {
			if start > last {
				last = start
			}
		}
		requests[i], seconds[i], drains[i] = float64(len(out.Start)), out.End, out.End-last
		return nil
	})
	if err != nil {
		return nil, err
	}
	if stats.Mean(seconds) == 0 { // every request was rejected
		return &Saturation{Rate: math.Inf(1), Low: math.Inf(1), High: math.Inf(1)}, nil
	}
	rate, drain := stats.Mean(requests)/stats.Mean(seconds), stats.Mean(drains)/stats.Mean(seconds)
	spread := 0.0 // a replay's requests are the very ones in question, not a sample
	if runs > 1 && c.Source.Windows() == 0 {
		for i := range seconds {
			seconds[i] /= requests[i]
		}
		each := stats.MeanInterval(seconds, c.Config.Alpha)
		spread = each.HalfWidth() / each.Mean
	}
	return &Saturation{Rate: rate, Low: rate / (1 + spread), High: rate * (1 + spread) / (1 - drain), Drain: drain, RunDrain: drain}, nil
}

// A backlog is a system that gets its requests at an even pace, per second, whatever their own times.
type backlog struct {
	sim.System
	pace float64
}

func (b backlog) NewSimulator() sim.Simulator {
	return backlogSimulator{b.System.NewSimulator(), b.pace}
}

type backlogSimulator struct {
	sim.Simulator
	pace float64
}

func (b backlogSimulator) Simulate(run sim.Run) (*sim.Outcomes, error) {
	w := *run.Workload
	w.Arrival = make([]float64, w.Len())
	for i := range w.Arrival {
		w.Arrival[i] = float64(i) / b.pace
	}
	run.Workload, run.Wanted = &w, map[string]bool{}
	return b.Simulator.Simulate(run)
}
