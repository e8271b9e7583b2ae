package invert

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// ClippedMoments returns the mean and variance of X moved into [lo, hi], where hi may be +Inf.
func ClippedMoments(d Continuous, lo, hi float64) (mean, variance float64) {
	below := 1 - d.Survival(lo)
	if math.IsInf(hi, 1) {
		// Correct the law's own moments, since no quadrature sees all of a heavy tail.
		m := d.Mean()
		if below == 0 || math.IsInf(m, 1) {
			return m, d.Variance()
		}
		first, second := partialMoments(d, 0, below, m)
		shift := below*(lo-m) - first
		return m + shift, max(d.Variance()+below*(lo-m)*(lo-m)-second-shift*shift, 0)
	}
	above := d.Survival(hi)
	centre := min(max(d.Quantile(0.5), lo), hi)
	first, second := partialMoments(d, below, 1-above, centre)
	first += below*(lo-centre) + above*(hi-centre)
	second += below*(lo-centre)*(lo-centre) + above*(hi-centre)*(hi-centre)
	return centre + first, max(second-first*first, 0)
}

// partialMoments integrates Q(u)-centre and its square over u from a to b, on panels that halve towards both ends,
// where a quantile function is steep.
func partialMoments(d Continuous, a, b, centre float64) (first, second float64) {
	if b <= a {
		return 0, 0
	}
	var nodes, weights [12]float64
	quad.Legendre{}.FixedLocations(nodes[:], weights[:], 1, 2)
	for width := (b - a) / 4; width > smallest; width /= 2 {
		for i, node := range nodes {
			for _, u := range [...]float64{a + width*node, b - width*node} {
				x := d.Quantile(min(max(u, smallest), 1-smallest)) - centre
				first += weights[i] * width * x
				second += weights[i] * width * x * x
			}
		}
	}
	return first, second
}
