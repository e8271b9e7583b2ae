package capacity

import (
	"context"
	"fmt"
	"math"
	"strings"

	"harness/experiments/study"
)

const (
	leastWarmupShare = 0.1

	// A backlog at load ρ forgets its start in some 1/(1−ρ)² requests, and its tail takes many times that to show.
	settlingRequests = 100
	// A run should be ten times as long as its last batch takes to drain.
	runsPerDrain = 10

	mostStretch = 10      // for the sake of the load
	longestRun  = 100_000 // requests to which a run may be lengthened
)

// SettlingRequests returns how many requests a run needs at this point's load, or 0 where there is no steady state to reach.
func (p *Point) SettlingRequests() float64 {
	if p.Saturation == nil || !p.Cell.Source.Facts().Stationary {
		return 0
	}
	gap := max(1-MostLoad, math.Abs(1-p.Rate.Mean/p.Saturation.Rate))
	return p.tailFactor() * settlingRequests / (gap * gap)
}

// tailFactor is how many times longer the runs must be for the percentiles that are near their limits: 0.1 over the
// share beyond. A few long backlogs make a tail, so the percentile of a run that meets few of them is too low on average.
func (p *Point) tailFactor() float64 {
	factor := 1.0
	for i, limit := range p.limits {
		name, _, _ := strings.Cut(limit.Name, "@")
		switch {
		case p.Values[i].Value < limit.Max/2:
		case strings.HasSuffix(name, "_p99"):
			factor = 10
		case strings.HasSuffix(name, "_p95"):
			factor = max(factor, 2)
		}
	}
	return factor
}

// settleLength lengthens the runs if they are too short at the edge. Short runs flatter a system near saturation, and
// by more than the interval shows.
func (s *Search) settleLength(ctx context.Context, edge *Point) (moved bool, err error) {
	c := edge.Cell
	if edge.SettlingRequests() == 0 || c.Source.Windows() > 0 {
		return false, nil
	}
	n, drain := float64(c.Source.Requests()), edge.Saturation.RunDrain
	times := max(min(edge.SettlingRequests()/n, mostStretch), runsPerDrain*drain/(1-drain))
	if times = math.Round(min(times, longestRun/n)); times < 2 {
		return false, nil
	}
	changes := longer(s.Cell, times)
	if s.Cell.Config.Warmup.Requests != nil {
		changes = append(changes, fmt.Sprintf("warmup=%d", s.Cell.Warmup*int(times)))
	}
	base, err := s.Study.Vary(ctx, s.Cell, changes...)
	if err != nil || !base.Source.Facts().Stationary { // a tenant would run out
		return false, ctx.Err()
	}
	s.base = base
	if s.shared != nil {
		shared := *s.shared
		shared.RunDrain = drain / (drain + times*(1-drain))
		s.shared = &shared
	}
	return true, nil
}

// settleWarmup asks MSER at the edge, where the system settles most slowly, and lengthens the warm-up of every point
// if that is needed.
func (s *Search) settleWarmup(ctx context.Context, edge *Point) (moved bool, err error) {
	if edge.Cell.Config.Warmup.Requests != nil {
		return false, nil
	}
	pilot := *edge.Cell
	if _, err := s.Runner.ChooseWarmup(ctx, []*study.Cell{&pilot}); err != nil || pilot.Warmup <= edge.Cell.Warmup {
		return false, err
	}
	s.warmupShare = float64(pilot.Warmup) / float64(pilot.Source.Requests())
	return true, nil
}
