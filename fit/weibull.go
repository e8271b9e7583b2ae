package fit

import "math"

// Weibull has survival exp(-(x/Scale)^Shape).
type Weibull struct{ Shape, Scale float64 }

// Family returns [FamilyWeibull].
func (Weibull) Family() Family { return FamilyWeibull }

// Parameters returns the shape and the scale.
func (d Weibull) Parameters() []Parameter {
	return []Parameter{{"shape", d.Shape}, {"scale", d.Scale}}
}

// Scaled returns the law of factor·X.
func (d Weibull) Scaled(factor float64) Distribution {
	d.Scale *= factor
	return d
}

// hazard returns the cumulative hazard, -ln Survival(x).
func (d Weibull) hazard(x float64) float64 { return math.Exp(d.Shape * math.Log(max(x, 0)/d.Scale)) }

// CDF returns P(X ≤ x).
func (d Weibull) CDF(x float64) float64 { return -math.Expm1(-d.hazard(x)) }

// Survival returns P(X > x).
func (d Weibull) Survival(x float64) float64 { return math.Exp(-d.hazard(x)) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Weibull) LogDensity(x float64) float64 {
	z := math.Log(x / d.Scale)
	return math.Log(d.Shape/d.Scale) + (d.Shape-1)*z - math.Exp(d.Shape*z)
}

// Quantile returns the x with CDF(x) = p.
func (d Weibull) Quantile(p float64) float64 {
	return d.Scale * math.Exp(math.Log(-math.Log1p(-p))/d.Shape)
}

// Mean returns Scale·Γ(1 + 1/Shape).
func (d Weibull) Mean() float64 { return d.Scale * math.Gamma(1+1/d.Shape) }

// Variance returns Scale²·Γ(1 + 2/Shape) - mean².
func (d Weibull) Variance() float64 {
	mean := d.Mean()
	return mean * mean * math.Expm1(logGamma(1+2/d.Shape)-2*logGamma(1+1/d.Shape))
}

func (d Weibull) partialMean(a, b float64) float64 {
	return d.Mean() * gammaBetween(1+1/d.Shape, d.hazard(a), d.hazard(b))
}

func (d Weibull) logLikelihood(p *points) float64 {
	logScale, hazard := math.Log(d.Scale), 0.0
	for i, l := range p.log {
		hazard += p.weight[i] * math.Exp(d.Shape*(l-logScale))
	}
	return p.n*(math.Log(d.Shape)-logScale+(d.Shape-1)*(p.meanLog-logScale)) - hazard
}

// fitWeibull solves Σ x^k·ln x / Σ x^k - 1/k = mean(ln x) for the shape k, by Newton's method inside a bracket.
// Powers are taken of x over its maximum, so that they cannot overflow.
func fitWeibull(p *points) (law, error) {
	top := p.log[len(p.log)-1]
	k := math.Pi / math.Sqrt(6*p.varianceLog) // matches the variance of the logarithms
	lo, hi, power := 0.0, math.Inf(1), 0.0
	for range 200 {
		var first, second float64
		power = 0
		for i, l := range p.log {
			w, z := p.weight[i]*math.Exp(k*(l-top)), l-p.meanLog
			power, first, second = power+w, first+w*z, second+w*z*z
		}
		first, second = first/power, second/power
		excess := first - 1/k
		if excess > 0 {
			hi = k
		} else {
			lo = k
		}
		next := k - excess/(second-first*first+1/(k*k))
		if math.Abs(next-k) <= 1e-11*k {
			break
		}
		if !(next > lo && next < hi) {
			next = min((lo+hi)/2, 2*k)
		}
		k = next
	}
	return Weibull{Shape: k, Scale: math.Exp(top + math.Log(power/p.n)/k)}, nil
}
