package fit

import (
	"fmt"
	"math"
	"slices"
)

// maximise returns the member of a family under which the sample is most likely.
func (s *Sample) maximise(family Family) (law, error) {
	switch {
	case !slices.Contains(Families(), family):
		return nil, fmt.Errorf("%w %q; choose from %v", ErrUnknownFamily, family, Families())
	case len(s.values) == 1:
		return nil, ErrConstant
	case s.wide == 0:
		return fitPoints(family, s.narrow)
	case s.rounding.clock && family != FamilyExponential && s.rounding.ticks(s.values[len(s.values)-1]) == 1:
		return nil, ErrCoarse // gaps of 0 and 1 tick settle one parameter, not two
	}
	return s.maximiseRounded(family)
}

// fitPoints solves the likelihood equations for values that were not rounded.
func fitPoints(family Family, p *points) (law, error) {
	if !(p.varianceLog > 0) {
		return nil, ErrConstant
	}
	switch family {
	case FamilyExponential:
		return Exponential{Scale: p.mean}, nil
	case FamilyGamma:
		return fitGamma(p)
	case FamilyWeibull:
		return fitWeibull(p)
	case FamilyLognormal:
		return Lognormal{Mu: p.meanLog, Sigma: math.Sqrt(p.varianceLog)}, nil
	case FamilyPareto:
		return Pareto{Shape: 1 / (p.meanLog - p.log[0]), Scale: p.x[0]}, nil
	}
	return fitLomax(p)
}

// maximiseRounded climbs the likelihood of the rounded values, from the fit that ignores the rounding.
func (s *Sample) maximiseRounded(family Family) (law, error) {
	var narrow *points
	x, weight := slices.Clone(s.values[:s.wide]), slices.Clone(s.counts[:s.wide])
	x[0] = max(x[0], s.rounding.tick/4)
	if s.narrow != nil {
		narrow = s.narrow.merged()
		x, weight = append(x, narrow.x...), append(weight, narrow.weight...)
	}
	best := func(start law) (law, float64) {
		member := s.around(start)
		d := member(climb(func(u, v float64) float64 { return s.logLikelihood(member(u, v), narrow) / float64(s.n) }))
		return d, s.logLikelihood(d, narrow)
	}
	start, err := fitPoints(family, newPoints(x, weight))
	if family != FamilyLomax {
		if err != nil {
			return nil, err
		}
		d, _ := best(start)
		return d, nil
	}
	if err != nil {
		start = Lomax{Shape: 11, Scale: 10 * s.mean}
	}
	d, height := best(start)
	// The exponential is taken as a Lomax of huge shape, so that merging points errs alike on both sides.
	const huge = 1e12
	limit, _ := best(Exponential{Scale: s.mean})
	if !(height > s.logLikelihood(Lomax{Shape: huge, Scale: huge * limit.Mean()}, narrow)+1e-6) || d.(Lomax).Shape > 1e5 {
		return nil, errLomaxLimit()
	}
	return d, nil
}

// around returns coordinates for the family of start, with start at or near (0, 0). They are free of bounds and
// scaled to the law's breadth, so that one step size suits any data.
func (s *Sample) around(start law) func(u, v float64) law {
	switch d := start.(type) {
	case Gamma:
		return func(u, v float64) law {
			return Gamma{Shape: d.Shape * math.Exp(u), Scale: d.Scale * math.Exp(v/math.Sqrt(d.Shape)-u)}
		}
	case Weibull:
		return func(u, v float64) law {
			return Weibull{Shape: d.Shape * math.Exp(u), Scale: d.Scale * math.Exp(v/d.Shape)}
		}
	case Lognormal:
		return func(u, v float64) law { return Lognormal{Mu: d.Mu + v*d.Sigma, Sigma: d.Sigma * math.Exp(u)} }
	case Pareto: // its minimum lies within what rounds to the least value
		lo, hi := s.rounding.span(s.values[0])
		return func(u, v float64) law {
			return Pareto{Shape: d.Shape * math.Exp(u), Scale: lo + (hi-lo)/(1+math.Exp(-v))}
		}
	case Lomax:
		return func(u, v float64) law { return Lomax{Shape: d.Shape * math.Exp(u), Scale: d.Scale * math.Exp(u+v)} }
	}
	return func(_, v float64) law { return Exponential{Scale: start.Mean() * math.Exp(v)} }
}

// logLikelihood returns the log probability of the sample (the log density, if it was not rounded), with narrow
// standing for its narrow points.
func (s *Sample) logLikelihood(d law, narrow *points) float64 {
	r, sum := s.rounding, 0.0
	if narrow != nil {
		sum = d.logLikelihood(narrow)
		if r.tick > 0 {
			sum += narrow.n * math.Log(r.tick)
		}
	}
	previous, edge, upper := math.Inf(-1), 0.0, false
	for i, x := range s.values[:s.wide] {
		k := r.ticks(x)
		if k != previous+1 {
			edge = r.tail(d, k-1, upper)
		}
		if !upper && edge > 0.5 { // from here on the upper tail keeps more digits
			upper, edge = true, r.tail(d, k-1, true)
		}
		next := r.tail(d, k, upper)
		if p := math.Abs(next - edge); p < 1e-290 { // too far out for a difference
			sum += s.counts[i] * (d.LogDensity(max(x, r.tick/4)) + math.Log(r.tick))
		} else {
			sum += s.counts[i] * math.Log(p)
		}
		previous, edge = k, next
	}
	return sum
}
