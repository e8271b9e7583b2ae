package fit

import "math"

// Exponential has survival exp(-x/Scale). Scale is the mean.
type Exponential struct{ Scale float64 }

// Family returns [FamilyExponential].
func (Exponential) Family() Family { return FamilyExponential }

// Parameters returns the scale.
func (d Exponential) Parameters() []Parameter {
	return []Parameter{{"scale", d.Scale}}
}

// Scaled returns the law of factor·X.
func (d Exponential) Scaled(factor float64) Distribution {
	d.Scale *= factor
	return d
}

// CDF returns P(X ≤ x).
func (d Exponential) CDF(x float64) float64 { return -math.Expm1(-max(x, 0) / d.Scale) }

// Survival returns P(X > x).
func (d Exponential) Survival(x float64) float64 { return math.Exp(-max(x, 0) / d.Scale) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Exponential) LogDensity(x float64) float64 { return -x/d.Scale - math.Log(d.Scale) }

// Quantile returns the x with CDF(x) = p.
func (d Exponential) Quantile(p float64) float64 { return -d.Scale * math.Log1p(-p) }

// Mean returns Scale.
func (d Exponential) Mean() float64 { return d.Scale }

// Variance returns Scale².
func (d Exponential) Variance() float64 { return d.Scale * d.Scale }

func (d Exponential) partialMean(a, b float64) float64 {
	return d.Scale * gammaBetween(2, a/d.Scale, b/d.Scale)
}

func (d Exponential) logLikelihood(p *points) float64 {
	return -p.n * (p.mean/d.Scale + math.Log(d.Scale))
}
