package capacity

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"harness/experiments/internal/design"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim"
	"harness/stats"
)

// A Search finds the edge of one cell. It assumes that the objective gets harder to meet along its axis.
type Search struct {
	Study        *study.Study
	Runner       *runner.Runner
	Cell         *study.Cell
	Axis         Axis
	AsWritten    bool // on the axis of replicas: only judge the cell, whose size is given
	Limits       []Limit
	Replications int

	base        *study.Cell // Cell, with longer runs if they are needed
	within      span
	points      map[float64]*Point
	shared      *Saturation // of every point, on the axis of load
	warmupShare float64     // of a run's requests, where the study leaves the warm-up to MSER
}

// An Edge is two neighbouring points. Pass is nil if nothing meets the objective, and Fail if everything does.
type Edge struct{ Pass, Fail *Point }

// A Result is what a search found.
type Result struct {
	Edge                    // by the means
	Sure, Possible Edge     // the ends of the confidence interval
	Curve          []*Point // spread around the edge, by rising X
	Lengthened     bool     // the runs are longer than the study says
}

const (
	resolution = 1.001 // of the load
	easyLoad   = 0.85  // of the saturation rate; below it, a rough figure for that rate will do
)

// Run searches.
func (s *Search) Run(ctx context.Context) (r Result, err error) {
	if s.within, err = s.span(ctx); err != nil {
		return r, err
	}
	s.points, s.base, s.warmupShare = map[float64]*Point{}, s.Cell, leastWarmupShare
	if r.Edge, err = s.edge(ctx, Likely, s.within.start, 2); err != nil {
		return r, err
	}
	for _, settle := range []func(context.Context, *Point) (bool, error){s.settleLength, s.settleWarmup} {
		if r.Pass == nil {
			break
		}
		moved, err := settle(ctx, r.Pass)
		if err == nil && moved {
			clear(s.points)
			r.Edge, err = s.edge(ctx, Likely, r.Pass.X, 1.03)
		}
		if err != nil {
			return r, err
		}
	}
	if r.Sure, err = s.edge(ctx, Surely, cmp.Or(r.Pass, r.Fail).X, 1.01); err != nil {
		return r, err
	}
	if r.Possible, err = s.edge(ctx, Possibly, cmp.Or(r.Fail, r.Pass).X, 1.01); err != nil {
		return r, err
	}
	r.Lengthened = s.base != s.Cell
	r.Curve, err = s.curve(ctx, r.Edge)
	return r, err
}

// edge walks from x by a ratio that is squared up to 2, until the verdict changes, and then bisects.
func (s *Search) edge(ctx context.Context, stance Stance, x, ratio float64) (e Edge, err error) {
	for {
		p, err := s.at(ctx, x)
		if err != nil {
			return e, err
		}
		end := s.within.easiest
		if p.Meets(stance) {
			e.Pass, end = p, s.within.hardest
		} else {
			e.Fail = p
		}
		if e.Pass == nil || e.Fail == nil {
			if x == end {
				return e, nil
			}
			x, ratio = s.step(x, end, ratio), min(2, ratio*ratio)
			continue
		}
		low, high := min(e.Pass.X, e.Fail.X), max(e.Pass.X, e.Fail.X)
		if s.Axis == Load && high/low <= resolution || s.Axis != Load && high-low <= 1 {
			return e, nil
		}
		if x = round(math.Sqrt(low * high)); s.Axis != Load {
			x = math.Floor((low + high) / 2)
		}
	}
}

// step moves x towards end by a ratio, and a count by at least 1.
func (s *Search) step(x, end, ratio float64) float64 {
	up, down := round(x*ratio), round(x/ratio)
	if s.Axis != Load {
		up, down = math.Ceil(x*ratio), math.Floor(x/ratio)
	}
	if end > x {
		return min(up, end)
	}
	return max(down, end)
}

// curve returns points to draw. Without an edge, those of the walk are spread well enough.
func (s *Search) curve(ctx context.Context, e Edge) ([]*Point, error) {
	points := s.points
	if e.Pass != nil && (e.Fail != nil || s.Axis == Replicas) {
		points = map[float64]*Point{e.Pass.X: e.Pass}
		if s.Axis == Replicas && e.Fail != nil {
			points[e.Fail.X] = e.Fail
		}
		for _, share := range []float64{0.2, 0.4, 0.6, 0.75, 0.9, 1.05, 1.15} {
			x := round(e.Pass.X * share)
			switch s.Axis {
			case Clients:
				x = math.Round(x)
			case Replicas:
				x = math.Round(e.Pass.X / max(share, 0.6))
			case Load:
			}
			x = min(max(x, min(s.within.easiest, s.within.hardest)), max(s.within.easiest, s.within.hardest))
			var err error
			if points[x], err = s.at(ctx, x); err != nil {
				return nil, err
			}
		}
	}
	return slices.SortedFunc(maps.Values(points), func(a, b *Point) int { return cmp.Compare(a.X, b.X) }), nil
}

// at runs the cell at x, once.
func (s *Search) at(ctx context.Context, x float64) (*Point, error) {
	if p, ok := s.points[x]; ok {
		return p, nil
	}
	c, err := s.Study.Vary(ctx, s.base, s.changes(x)...)
	if err != nil {
		return nil, err
	}
	facts := c.Source.Facts()
	if c.Config.Warmup.Requests == nil && facts.Stationary {
		c.Warmup = int(math.Round(s.warmupShare * float64(c.Source.Requests())))
	}
	var metrics []sim.Metric
	for _, limit := range s.Limits {
		metrics = append(metrics, limit.Metric)
	}
	samples, err := s.Runner.Run(ctx, []*study.Cell{c}, append(metrics, s.further()...), 0, s.Replications)
	if err != nil {
		return nil, err
	}
	p := &Point{X: x, Cell: c, Sample: samples[0], Saturation: s.shared, limits: s.Limits, alpha: c.Config.Alpha}
	for m := range p.Sample.Values {
		p.Values = append(p.Values, estimate(design.Observations(c, p.Sample, nil, m)))
	}
	p.growing = design.TrendOf(c, p.Sample) == design.Growing
	p.Rate = stats.Interval{Mean: facts.Rate, Low: facts.Rate, High: facts.Rate}
	switch {
	case s.Axis == Clients:
		p.Rate = p.Interval(len(s.Limits))
	case s.Axis == Replicas && p.worst(Possibly) == "":
		if p.Saturation, err = s.saturation(ctx, c, facts.Rate/easyLoad); err != nil {
			return nil, err
		}
	}
	s.points[x] = p
	return p, nil
}

// further lists what is measured after the metrics of the limits.
func (s *Search) further() []sim.Metric {
	switch {
	case s.Axis == Clients:
		return []sim.Metric{{Name: "throughput"}}
	case s.Axis == Replicas && Scaled(s.Cell):
		return []sim.Metric{{Name: "replicas_mean"}}
	}
	return nil
}
