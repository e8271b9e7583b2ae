package fit

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Lognormal is the law of exp(Z), where Z is normal with mean Mu and standard deviation Sigma.
type Lognormal struct{ Mu, Sigma float64 }

// Family returns [FamilyLognormal].
func (Lognormal) Family() Family { return FamilyLognormal }

// Parameters returns mu and sigma.
func (d Lognormal) Parameters() []Parameter {
	return []Parameter{{"mu", d.Mu}, {"sigma", d.Sigma}}
}

// Scaled returns the law of factor·X.
func (d Lognormal) Scaled(factor float64) Distribution {
	d.Mu += math.Log(factor)
	return d
}

func (d Lognormal) score(x float64) float64 { return (math.Log(max(x, 0)) - d.Mu) / d.Sigma }

// CDF returns P(X ≤ x).
func (d Lognormal) CDF(x float64) float64 { return normalUpper(-d.score(x)) }

// Survival returns P(X > x).
func (d Lognormal) Survival(x float64) float64 { return normalUpper(d.score(x)) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Lognormal) LogDensity(x float64) float64 {
	z := d.score(x)
	return -z*z/2 - math.Log(x*d.Sigma*math.Sqrt2*math.SqrtPi)
}

// Quantile returns the x with CDF(x) = p.
func (d Lognormal) Quantile(p float64) float64 {
	if !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	return math.Exp(d.Mu + d.Sigma*mathext.NormalQuantile(p))
}

// Mean returns exp(Mu + Sigma²/2).
func (d Lognormal) Mean() float64 { return math.Exp(d.Mu + d.Sigma*d.Sigma/2) }

// Variance returns mean²·(exp(Sigma²) - 1).
func (d Lognormal) Variance() float64 { return d.Mean() * d.Mean() * math.Expm1(d.Sigma*d.Sigma) }

func (d Lognormal) partialMean(a, b float64) float64 {
	lo, hi := d.score(a)-d.Sigma, d.score(b)-d.Sigma
	if lo < 0 {
		lo, hi = -hi, -lo
	}
	return d.Mean() * (normalUpper(lo) - normalUpper(hi))
}

func (d Lognormal) logLikelihood(p *points) float64 {
	off := p.meanLog - d.Mu
	return -p.n * ((p.varianceLog+off*off)/(2*d.Sigma*d.Sigma) + p.meanLog + math.Log(d.Sigma*math.Sqrt2*math.SqrtPi))
}

func normalUpper(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }
