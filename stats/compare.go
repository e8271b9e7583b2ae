package stats

import "math"

// Paired estimates E[a-b] from the differences a[i]-b[i] of replications that shared their random numbers.
// Samples of unequal length give NaN.
func Paired(a, b []float64) Estimate {
	if len(a) != len(b) || len(a) == 0 {
		return unknown()
	}
	n := float64(len(a))
	first := a[0] - b[0] // measuring from it keeps a constant difference exact
	var sum, squares float64
	for i := range a {
		sum += a[i] - b[i] - first
	}
	shift := sum / n
	for i := range a {
		d := a[i] - b[i] - first - shift
		squares += d * d
	}
	return Estimate{Value: first + shift, SE: math.Sqrt(squares / (n - 1) / n), DF: n - 1, N: len(a)}
}

// Welch estimates E[a]-E[b] from independent samples whose variances may differ.
func Welch(a, b []float64) Estimate { return OneSample(a).Minus(OneSample(b)) }

// Minus estimates the difference of two independent estimates, with the Welch-Satterthwaite degrees of freedom.
func (e Estimate) Minus(other Estimate) Estimate {
	va, vb := e.SE*e.SE, other.SE*other.SE
	df := e.DF + other.DF
	if va+vb != 0 {
		wa, wb := va/(va+vb), vb/(va+vb)
		df = 1 / (wa*wa/e.DF + wb*wb/other.DF)
	}
	return Estimate{Value: e.Value - other.Value, SE: math.Sqrt(va + vb), DF: df, N: min(e.N, other.N)}
}

// PairedRatio estimates E[a]/E[b] from paired replications, with Fieller's interval.
// For a ratio of geometric means, take [Paired] of the logarithms and [Interval.Exp].
func PairedRatio(a, b []float64, alpha float64) Interval {
	ea := OneSample(a)
	return Fieller(ea, OneSample(b), Covariance(a, b)/float64(len(a)), TCritical(alpha, ea.DF))
}

// WelchRatio estimates E[a]/E[b] from independent samples, with Fieller's interval at Welch's degrees of freedom for
// a - ratio·b.
func WelchRatio(a, b []float64, alpha float64) Interval {
	ea, eb := OneSample(a), OneSample(b)
	scaled := eb
	scaled.SE *= math.Abs(ea.Value / eb.Value)
	return Fieller(ea, eb, 0, TCritical(alpha, ea.Minus(scaled).DF))
}

// Fieller returns the ratios r for which a - r·b is within critical standard errors of 0, given the covariance of the
// two estimates. The bounds are infinite when b cannot be told from 0, and everything is NaN when b is 0.
func Fieller(a, b Estimate, covariance, critical float64) Interval {
	n := min(a.N, b.N)
	if b.Value == 0 {
		return Interval{Mean: math.NaN(), Low: math.NaN(), High: math.NaN(), N: n}
	}
	// With r = ratio + u and k = (critical/b)², the bounds solve (1 - k·Var b)u² + 2k·Cov(e, b)u - k·Var e = 0, where
	// e = a - ratio·b.
	ratio := a.Value / b.Value
	k := critical * critical / (b.Value * b.Value)
	varB := b.SE * b.SE
	varE := max(0, a.SE*a.SE-2*ratio*covariance+ratio*ratio*varB)
	lead, half := 1-k*varB, k*(covariance-ratio*varB)
	if lead <= 0 {
		return Interval{Mean: ratio, Low: math.Inf(-1), High: math.Inf(1), N: n}
	}
	root := math.Sqrt(half*half + lead*k*varE)
	return Interval{Mean: ratio, Low: ratio + (-half-root)/lead, High: ratio + (-half+root)/lead, N: n}
}
