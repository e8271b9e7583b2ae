package fit

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Gamma has a density proportional to x^(Shape-1)·exp(-x/Scale). Its CV² is 1/Shape.
type Gamma struct{ Shape, Scale float64 }

// Family returns [FamilyGamma].
func (Gamma) Family() Family { return FamilyGamma }

// Parameters returns the shape and the scale.
func (d Gamma) Parameters() []Parameter {
	return []Parameter{{"shape", d.Shape}, {"scale", d.Scale}}
}

// Scaled returns the law of factor·X.
func (d Gamma) Scaled(factor float64) Distribution {
	d.Scale *= factor
	return d
}

// CDF returns P(X ≤ x).
func (d Gamma) CDF(x float64) float64 { return gammaLower(d.Shape, x/d.Scale) }

// Survival returns P(X > x).
func (d Gamma) Survival(x float64) float64 { return gammaUpper(d.Shape, x/d.Scale) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Gamma) LogDensity(x float64) float64 {
	z := x / d.Scale
	return (d.Shape-1)*math.Log(z) - z - logGamma(d.Shape) - math.Log(d.Scale)
}

// Quantile returns the x with CDF(x) = p, to full relative accuracy even where x is tiny.
func (d Gamma) Quantile(p float64) float64 { return d.Scale * gammaQuantile(d.Shape, p) }

// Mean returns Shape·Scale.
func (d Gamma) Mean() float64 { return d.Shape * d.Scale }

// Variance returns Shape·Scale².
func (d Gamma) Variance() float64 { return d.Shape * d.Scale * d.Scale }

func (d Gamma) partialMean(a, b float64) float64 {
	return d.Mean() * gammaBetween(d.Shape+1, a/d.Scale, b/d.Scale)
}

func (d Gamma) logLikelihood(p *points) float64 {
	logScale := math.Log(d.Scale)
	return p.n * ((d.Shape-1)*(p.meanLog-logScale) - p.mean/d.Scale - logGamma(d.Shape) - logScale)
}

// fitGamma solves ln a - ψ(a) = ln(mean) - mean(ln x) for the shape a, which lies between 1/2s and 1/s.
func fitGamma(p *points) (law, error) {
	s := 0.0
	for i, x := range p.x {
		// r - ln(1+r) is never negative, so nearly equal values lose no digits. The r sum to 0.
		if r := x/p.mean - 1; math.Abs(r) < 0.5 {
			s += p.weight[i] * (r - math.Log1p(r))
		} else {
			s += p.weight[i] * (r - p.log[i] + p.logMean)
		}
	}
	s /= p.n
	if !(s > 0) {
		return nil, ErrConstant
	}
	shape := root(func(a float64) float64 { return logMinusDigamma(a) - s }, 0.49/s, 1.01/s)
	return Gamma{Shape: shape, Scale: p.mean / shape}, nil
}

// logMinusDigamma returns ln a - ψ(a), by the asymptotic series after raising a with ψ(a+1) = ψ(a) + 1/a.
func logMinusDigamma(a float64) float64 {
	sum, b := 0.0, a
	for ; b < 20; b++ {
		sum += 1 / b
	}
	r := 1 / (b * b)
	return sum + math.Log(a/b) + 0.5/b + r*(1.0/12-r*(1.0/120-r*(1.0/252-r*(1.0/240-r/132))))
}

func logGamma(a float64) float64 {
	v, _ := math.Lgamma(a)
	return v
}

// gammaLower is the regularised incomplete gamma function P(a, x), for any x.
func gammaLower(a, x float64) float64 {
	switch {
	case x <= 0:
		return 0
	case math.IsInf(x, 1):
		return 1
	case a > 1e5 && x < a-4*math.Sqrt(a):
		return gammaFarLower(a, x)
	}
	return mathext.GammaIncReg(a, x)
}

// gammaFarLower is P(a, x) by the first term of Temme's uniform expansion. It serves the far lower tail of a huge
// shape, where gonum's series stops before it has converged.
func gammaFarLower(a, x float64) float64 {
	r := x/a - 1
	eta := math.Sqrt(2 * (r - math.Log1p(r)))
	return normalUpper(eta*math.Sqrt(a)) - math.Exp(-a*eta*eta/2)/math.Sqrt(2*math.Pi*a)*(1/r+1/eta)
}

// gammaUpper is Q(a, x) = 1 - P(a, x).
func gammaUpper(a, x float64) float64 {
	switch {
	case x <= 0:
		return 1
	case math.IsInf(x, 1):
		return 0
	}
	return mathext.GammaIncRegComp(a, x)
}

// gammaBetween returns P(a, hi) - P(a, lo), from the tail that keeps its digits.
func gammaBetween(a, lo, hi float64) float64 {
	if lo > a {
		return gammaUpper(a, lo) - gammaUpper(a, hi)
	}
	return gammaLower(a, hi) - gammaLower(a, lo)
}

// gammaQuantile inverts P(a, ·) by Halley's method on the logarithm of the smaller tail against ln x, which is concave.
func gammaQuantile(a, p float64) float64 {
	switch {
	case p == 0:
		return 0
	case p == 1:
		return math.Inf(1)
	case !(p > 0 && p < 1):
		return math.NaN()
	}
	logNorm := logGamma(a)
	x := math.Exp((math.Log(p*a) + logNorm) / a) // P ≤ x^a / Γ(a+1), with equality as x → 0
	if x < 1e-17 {
		return x
	}
	if a > 1 { // Wilson–Hilferty: the cube root is nearly normal
		c := 1 - 1/(9*a) + mathext.NormalQuantile(p)/(3*math.Sqrt(a))
		x = max(x, a*c*c*c)
	} else if far := -math.Log1p(-p) - logNorm; far > 1 { // Q ≈ x^(a-1)·exp(-x) / Γ(a)
		x = max(x, far+(a-1)*math.Log(far))
	}
	tailAt, target, sign := gammaLower, p, 1.0
	if p > 0.5 {
		tailAt, target, sign = gammaUpper, 1-p, -1
	}
	for range 200 {
		tail := tailAt(a, x)
		if tail == 0 { // so far out that it underflows
			x = math.Sqrt(x * a)
			continue
		}
		slope := sign * math.Exp(a*math.Log(x)-x-logNorm) / tail
		step := math.Log(target/tail) / slope
		bend := step * (a - x - slope) / 2
		if math.Abs(bend) < 0.5 {
			step /= 1 + bend
		}
		x *= math.Exp(max(-50, min(step, 2)))
		if math.Abs(step) < 1e-6 && math.Abs(bend) < 1e-5 { // the error left is of the third order
			break
		}
	}
	return x
}
