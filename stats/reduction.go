package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// VarianceRatio estimates (Var a + Var b) / Var(a-b) from paired replications: how many times as many replications
// independent streams would need for the precision that pairing gave to the difference.
//
// The interval covers both the Pitman-Morgan interval, which is exact for normal data, and a jackknife interval on the
// log scale, which widens with heavy tails. It needs four pairs. A difference that never varies gives +Inf, and two
// constant samples NaN.
func VarianceRatio(a, b []float64, alpha float64) Interval {
	result := Interval{Mean: math.NaN(), Low: math.NaN(), High: math.NaN(), N: len(a)}
	if len(a) != len(b) {
		return result
	}
	// With s = a+b and d = a-b, the ratio is (1 + Var s / Var d) / 2.
	sum, difference := slices.Clone(a), slices.Clone(a)
	floats.Add(sum, b)
	floats.Sub(difference, b)
	meanS, varS := MeanVariance(sum)
	meanD, varD := MeanVariance(difference)
	result.Mean = (1 + varS/varD) / 2
	if len(a) < 4 || !(varD > 0) {
		return result
	}

	n := float64(len(a))
	t, r := TCritical(alpha, n-2), 0.0
	if varS > 0 {
		r = Correlation(sum, difference)
	}
	k := 1 + 2*(1-r*r)*t*t/(n-2)
	factor := k + math.Sqrt(k*k-1)
	result.Low, result.High = (1+varS/varD/factor)/2, (1+varS/varD*factor)/2

	without := make([]float64, len(a)) // the log ratio without pair i
	for i := range without {
		s, d := sum[i]-meanS, difference[i]-meanD
		restS, restD := varS*(n-1)-s*s*n/(n-1), varD*(n-1)-d*d*n/(n-1)
		if restD <= 1e-12*varD { // one pair holds all the variation of the difference
			result.Low, result.High = 0.5, math.Inf(1)
			return result
		}
		without[i] = math.Log((1 + max(0, restS)/restD) / 2)
	}
	factor = math.Exp(TCritical(alpha, n-1) * (n - 1) * math.Sqrt(Variance(without)/n))
	result.Low, result.High = max(0.5, min(result.Low, result.Mean/factor)), max(result.High, result.Mean*factor)
	return result
}
