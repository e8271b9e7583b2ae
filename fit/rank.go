package fit

import (
	"cmp"
	"math"
	"slices"
)

// A Fit is the member of a family that makes a sample most likely.
type Fit struct {
	Distribution  Distribution
	LogLikelihood float64 // of the rounded values, if the sample was rounded
	AIC           float64 // 2·parameters - 2·LogLikelihood; lower is better
	KS            float64 // see [Sample.KS]
}

// poorKS is the distance from which a fit misplaces enough probability to matter, whatever the size of the sample.
const poorKS = 0.05

// Poor reports whether the fit misses its sample of n values by more than 0.05 in cumulative probability, and by more
// than chance explains: 1.36/√n, the 5% point of the distance to a law that was not even fitted.
func (f Fit) Poor(n int) bool { return f.KS > max(poorKS, 1.36/math.Sqrt(float64(n))) }

// Estimate fits one family by maximum likelihood.
func Estimate(s *Sample, family Family) (Fit, error) {
	d, err := s.maximise(family)
	if err != nil {
		return Fit{}, err
	}
	f := Fit{Distribution: d, LogLikelihood: s.logLikelihood(d, s.narrow)}
	if math.IsNaN(f.LogLikelihood) || math.IsInf(f.LogLikelihood, 0) {
		return Fit{}, ErrNoMaximum
	}
	f.AIC = 2*float64(len(d.Parameters())) - 2*f.LogLikelihood
	f.KS = s.KS(d)
	return f, nil
}

// A Ranking holds the fits of all families to one sample.
type Ranking struct {
	Fits   []Fit // by KS, the closest first
	Failed []Failure
}

// A Failure says why a family has no fit.
type Failure struct {
	Family Family
	Err    error
}

// Rank fits every family. It fails only if none fits: with [ErrConstant] when all values are equal.
func Rank(s *Sample) (Ranking, error) {
	var r Ranking
	for _, family := range Families() {
		if f, err := Estimate(s, family); err != nil {
			r.Failed = append(r.Failed, Failure{family, err})
		} else {
			r.Fits = append(r.Fits, f)
		}
	}
	if len(r.Fits) == 0 {
		return Ranking{}, r.Failed[0].Err
	}
	slices.SortStableFunc(r.Fits, func(a, b Fit) int { return cmp.Compare(a.KS, b.KS) })
	return r, nil
}

// Best returns the closest fit that has a finite mean, which is what a simulation can draw from at a given load.
// A ranking from [Rank] has one, since the exponential always fits.
func (r Ranking) Best() Fit {
	for _, f := range r.Fits {
		if !math.IsInf(f.Distribution.Mean(), 0) {
			return f
		}
	}
	return Fit{}
}
