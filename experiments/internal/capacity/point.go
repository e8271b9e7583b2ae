package capacity

import (
	"math"
	"slices"

	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/stats"
)

// A Stance says who gets the benefit of the doubt. The edges under the three are a confidence interval and its estimate.
type Stance int

// The stances.
const (
	Surely   Stance = iota // the upper confidence bound of every metric is within its limit
	Likely                 // every mean is
	Possibly               // every lower bound is
)

// Unstable is what a point misses when its backlog has no steady state.
const Unstable = "stability"

// A Point is one value that was tried.
type Point struct {
	X      float64 // workload.load, clients or replicas
	Cell   *study.Cell
	Sample runner.Sample // the metrics of the limits, then those of Search.further
	Values []stats.Estimate
	Rate   stats.Interval // requests per second: those offered, or in a closed loop those served

	// Saturation is nil in a closed loop, and may be where a limit is missed beyond doubt.
	Saturation *Saturation

	limits  []Limit
	alpha   float64
	growing bool // the runs themselves show a backlog without a steady state
}

// Meets reports whether the point is stable and within every limit.
func (p *Point) Meets(stance Stance) bool { return p.Missed(stance) == "" }

// Missed returns the metric that is furthest over its limit, or else [Unstable], or else "".
func (p *Point) Missed(stance Stance) string {
	if name := p.worst(stance); name != "" || p.stable(stance) {
		return name
	}
	return Unstable
}

func (p *Point) worst(stance Stance) (name string) {
	most := 0.0
	for i, limit := range p.limits {
		value := p.bound(p.Values[i], stance)
		excess := value / limit.Max
		if math.IsNaN(value) { // no run measured it, which is no proof that it is met
			excess = 1
		}
		if !(value <= limit.Max) && excess > most {
			name, most = limit.Name, excess
		}
	}
	return name
}

// bound is the value that a stance goes by. To be met, all limits must be, so that side needs no correction for their
// number. To be missed, any one will do, so that side has Bonferroni's.
func (p *Point) bound(e stats.Estimate, stance Stance) float64 {
	switch {
	case stance == Likely || e.N < 2:
		return e.Value
	case stance == Surely:
		return e.Interval(p.alpha).High
	}
	return e.Interval(p.alpha / float64(len(p.Cell.Config.SLO))).Low
}

// MostLoad is the highest share of the saturation rate that passes. Beyond it a backlog takes millions of requests to settle.
const MostLoad = 0.99

// stable judges by the saturation rate, since a finite run in overload can have any latency that its length allows.
func (p *Point) stable(stance Stance) bool {
	s, rate := p.Saturation, p.Rate.Mean
	switch {
	case s == nil:
		return true
	case stance == Possibly && rate < s.High:
		return true
	case rate < MostLoad*s.Low:
		return !p.growing
	}
	// A limited backlog settles by shedding the excess, 1 − 1/ρ. Runs that lose much less have not filled it yet.
	lost := stats.Mean(p.Sample.Lost)
	share := lost / (lost + stats.Mean(p.Sample.Finished))
	return p.Cell.System.Traits().Bounded && lost > 0 && share >= 0.8*(1-s.Rate/rate)
}

// Interval returns the mean and the confidence interval of the metric of limit i.
func (p *Point) Interval(i int) stats.Interval { return p.Values[i].Interval(p.alpha) }

// RunsMet counts the runs that are within every limit by themselves.
func (p *Point) RunsMet() (met int) {
	for run := range p.Sample.Len() {
		within := true
		for i, limit := range p.limits {
			within = within && !(p.Sample.Values[i][run] > limit.Max)
		}
		if within {
			met++
		}
	}
	return met
}

// estimate leaves out the runs that could not measure a metric, such as those without a request of some tenant.
func estimate(values []float64) stats.Estimate {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(values) == 0 {
		return stats.Estimate{Value: math.NaN(), SE: math.NaN()}
	}
	return stats.OneSample(values)
}
