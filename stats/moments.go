package stats

import (
	"math"
	"slices"
)

// Mean returns the arithmetic mean, or NaN for an empty sample. The mean of equal values is exactly that value.
func Mean(x []float64) float64 {
	var sum float64
	for _, v := range x {
		sum += v
	}
	n := float64(len(x))
	mean := sum / n
	if math.IsInf(mean, 0) || len(x) == 0 {
		return mean
	}
	var rounding float64
	for _, v := range x {
		rounding += v - mean
	}
	return mean + rounding/n
}

// Variance returns Σ(x - mean)² / (n-1), or NaN for fewer than two values.
func Variance(x []float64) float64 {
	_, variance := MeanVariance(x)
	return variance
}

// MeanVariance returns [Mean] and [Variance] together.
func MeanVariance(x []float64) (mean, variance float64) {
	mean = Mean(x)
	if len(x) < 2 {
		return mean, math.NaN()
	}
	var squares, rounding float64
	for block := range slices.Chunk(x, 128) { // short sums lose fewer digits than one long one
		var part float64
		for _, v := range block {
			d := v - mean
			part += d * d
			rounding += d
		}
		squares += part
	}
	n := float64(len(x))
	return mean, max(0, squares-rounding*rounding/n) / (n - 1)
}

// Skewness returns the adjusted Fisher-Pearson coefficient, √(n(n-1))/(n-2) · m₃/m₂^1.5 with central moments m.
// It is 0 for equal values and NaN for fewer than three.
func Skewness(x []float64) float64 {
	if len(x) < 3 {
		return math.NaN()
	}
	mean, n := Mean(x), float64(len(x))
	var m2, m3 float64
	for _, v := range x {
		d := v - mean
		m2 += d * d
		m3 += d * d * d
	}
	if m2 == 0 {
		return 0
	}
	return n * math.Sqrt(n-1) / (n - 2) * m3 / (m2 * math.Sqrt(m2))
}

// Covariance returns the sample covariance (divisor n-1). It is NaN for fewer than two pairs or unequal lengths.
func Covariance(a, b []float64) float64 {
	if len(a) != len(b) || len(a) < 2 {
		return math.NaN()
	}
	meanA, meanB := Mean(a), Mean(b)
	var sum float64
	for i := range a {
		sum += (a[i] - meanA) * (b[i] - meanB)
	}
	return sum / float64(len(a)-1)
}

// Correlation returns Pearson's coefficient. It is NaN when either sample is constant.
func Correlation(a, b []float64) float64 {
	return max(-1, min(1, Covariance(a, b)/(math.Sqrt(Variance(a))*math.Sqrt(Variance(b)))))
}

// Quantile returns the p-quantile of an ascending sample by linear interpolation at position p·(n-1): type 7 of
// Hyndman and Fan, the default of NumPy and R. It is NaN for an empty sample or p outside [0, 1].
func Quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 || !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	i := int(whole)
	if fraction == 0 || sorted[i] == sorted[i+1] {
		return sorted[i]
	}
	return sorted[i] + fraction*(sorted[i+1]-sorted[i])
}
