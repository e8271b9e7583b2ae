package invert

import "math"

// A Continuous distribution is what [Round] and [ClippedMoments] need to know of a law.
type Continuous interface {
	Survival(x float64) float64
	Quantile(p float64) float64
	Mean() float64
	Variance() float64
}

// smallest is the least number that a stream gives, and 1-smallest the greatest.
const smallest = 0x1p-53

// Whole is a law on whole numbers.
type Whole struct {
	// Values rise and Probabilities sum to 1. Far in a tail, a value stands for a run of neighbours whose width is
	// at most 1/2048 of it.
	Values, Probabilities []float64

	table *Finite
	body  []int32             // the values that the table covers
	tail  func(float64) int32 // the quantile beyond them
}

// At returns the quantile of u in (0, 1).
func (w *Whole) At(u float64) int32 {
	if i := w.table.At(u); i < len(w.body) {
		return w.body[i]
	}
	return w.tail(u)
}

// Choose returns the law that takes whole, non-decreasing values with the given probabilities.
func Choose(values, probabilities []float64) *Whole {
	w := &Whole{Values: values, Probabilities: probabilities, table: Weighted(probabilities)}
	for _, v := range values {
		w.body = append(w.body, int32(v))
	}
	return w
}

// Round returns the law of X rounded to the nearest whole number and then moved into [lo, hi].
func Round(d Continuous, lo, hi int) *Whole {
	const (
		bodyValues = 1 << 16
		bodyTail   = 1e-4 // the probability left to the slow path, unless the table fills first
	)
	whole := func(u float64) int { return int(min(max(math.Round(d.Quantile(u)), float64(lo)), float64(hi))) }
	first, last := whole(smallest), whole(1-smallest)

	w := &Whole{}
	var cdf []float64
	above := 1.0 // P(result >= k)
	for k := first; k <= last; {
		inBody := above > bodyTail && len(cdf) < bodyValues
		end := k
		if !inBody && k < last {
			end = min(k+(k-first)/2048, last-1)
		}
		beyond := 0.0
		if end < last {
			beyond = min(d.Survival(float64(end)+0.5), above)
		}
		if inBody {
			cdf = append(cdf, 1-beyond)
			w.body = append(w.body, int32(k))
		}
		w.Values = append(w.Values, float64(k+end)/2)
		w.Probabilities = append(w.Probabilities, above-beyond)
		above, k = beyond, end+1
	}
	w.table = NewFinite(cdf)
	next := first + len(w.body)
	w.tail = func(u float64) int32 { return int32(min(max(whole(u), next), last)) }
	return w
}

// Moments returns the mean and variance of values taken with the given probabilities.
func Moments(values, probabilities []float64) (mean, variance float64) {
	for i, v := range values {
		mean += probabilities[i] * v
	}
	for i, v := range values {
		variance += probabilities[i] * (v - mean) * (v - mean)
	}
	return mean, variance
}
