package fit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// resampleSize is the most values in one resample. √n·KS has nearly its limiting law by then, so a larger sample is
// compared with resamples of this size on that scale, and the cost does not grow with the sample.
const resampleSize = 1000

// PValue tests whether the sample came from the family of f, by a parametric bootstrap of the KS distance: it draws
// resamples from the fitted law, rounds each as the sample was rounded, and fits the family again. With b of them at
// least as far from their own fit as the sample is from f, it returns (b+1) / (resamples+1). Tables of the KS
// statistic do not apply, because they assume a law that was not fitted. The test assumes independent values.
//
// Resamples that cannot be fitted are left out of both counts; if all are, the result is NaN.
func PValue(ctx context.Context, s *Sample, f Fit, resamples int, source rand.Source) (float64, error) {
	if resamples < 1 {
		return 0, fmt.Errorf("%w: a bootstrap needs at least 1 resample, not %d", ErrValue, resamples)
	}
	random := rand.New(source)
	draws := make([]float64, min(s.n, resampleSize))
	observed := f.KS * stephens(s.n) / stephens(len(draws))
	fitted, farther := 0, 0
	for range resamples {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		s.rounding.draw(draws, f.Distribution, random)
		resample, err := newSample(len(draws), func(i int) float64 { return draws[i] }, s.rounding)
		if err != nil {
			return 0, err
		}
		d, err := resample.maximise(f.Distribution.Family())
		if err != nil && f.Distribution.Family() == FamilyLomax { // its limit is the best that the family offers
			d, err = resample.maximise(FamilyExponential)
		}
		if err != nil {
			continue
		}
		fitted++
		if resample.KS(d) >= observed {
			farther++
		}
	}
	if fitted == 0 {
		return math.NaN(), nil
	}
	return float64(farther+1) / float64(fitted+1), nil
}

// stephens is √n with Stephens's correction, which makes the law of the scaled distance nearly free of n.
func stephens(n int) float64 { return math.Sqrt(float64(n)) + 0.12 + 0.11/math.Sqrt(float64(n)) }

// draw fills values with rounded draws from d. Gaps pass through a running clock, as the real ones did.
func (r rounding) draw(values []float64, d Distribution, random *rand.Rand) {
	next := func() float64 { return d.Quantile(random.Float64()) }
	if g, ok := d.(Gamma); ok { // far cheaper than its quantile
		next = distuv.Gamma{Alpha: g.Shape, Beta: 1 / g.Scale, Src: random}.Rand
	}
	phase := random.Float64()
	for i := range values {
		x := max(1e-300, min(next(), 1e150))
		switch {
		case r.tick == 0:
			values[i] = x
		case r.clock:
			whole, part := math.Modf(x / r.tick)
			carry, rest := math.Modf(phase + part)
			values[i], phase = (whole+carry)*r.tick, rest
		default:
			values[i] = max(r.ticks(x), r.least) * r.tick
		}
	}
}
