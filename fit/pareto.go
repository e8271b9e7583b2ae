package fit

import "math"

// Pareto is the Pareto law of type I, with survival (x/Scale)^-Shape from its minimum, Scale, on.
type Pareto struct{ Shape, Scale float64 }

// Family returns [FamilyPareto].
func (Pareto) Family() Family { return FamilyPareto }

// Parameters returns the shape and the scale.
func (d Pareto) Parameters() []Parameter {
	return []Parameter{{"shape", d.Shape}, {"scale", d.Scale}}
}

// Scaled returns the law of factor·X.
func (d Pareto) Scaled(factor float64) Distribution {
	d.Scale *= factor
	return d
}

func (d Pareto) hazard(x float64) float64 { return d.Shape * math.Log(max(x/d.Scale, 1)) }

// CDF returns P(X ≤ x).
func (d Pareto) CDF(x float64) float64 { return -math.Expm1(-d.hazard(x)) }

// Survival returns P(X > x).
func (d Pareto) Survival(x float64) float64 { return math.Exp(-d.hazard(x)) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Pareto) LogDensity(x float64) float64 {
	if x < d.Scale {
		return math.Inf(-1)
	}
	return math.Log(d.Shape/x) - d.hazard(x)
}

// Quantile returns the x with CDF(x) = p.
func (d Pareto) Quantile(p float64) float64 { return d.Scale * math.Exp(-math.Log1p(-p)/d.Shape) }

// Mean returns Shape·Scale / (Shape - 1), or +Inf for a Shape of 1 or less.
func (d Pareto) Mean() float64 { return d.Scale + Lomax(d).Mean() }

// Variance is finite for a Shape above 2.
func (d Pareto) Variance() float64 { return Lomax(d).Variance() }

func (d Pareto) partialMean(a, b float64) float64 {
	a, b = max(a, d.Scale), max(b, d.Scale)
	return d.Shape * a * d.Survival(a) * powerIntegral(d.Shape, math.Log(b/a))
}

func (d Pareto) logLikelihood(p *points) float64 {
	if p.x[0] < d.Scale {
		return math.Inf(-1)
	}
	return p.n * (math.Log(d.Shape) - p.meanLog - d.Shape*(p.meanLog-math.Log(d.Scale)))
}

// powerIntegral returns the integral of t^-shape from 1 to exp(logEnd).
func powerIntegral(shape, logEnd float64) float64 {
	if shape == 1 {
		return logEnd
	}
	return math.Expm1((1-shape)*logEnd) / (1 - shape)
}
