package fit

import (
	"fmt"
	"math"
)

// Lomax is the Pareto law of type II, with survival (1 + x/Scale)^-Shape.
type Lomax struct{ Shape, Scale float64 }

// Family returns [FamilyLomax].
func (Lomax) Family() Family { return FamilyLomax }

// Parameters returns the shape and the scale.
func (d Lomax) Parameters() []Parameter {
	return []Parameter{{"shape", d.Shape}, {"scale", d.Scale}}
}

// Scaled returns the law of factor·X.
func (d Lomax) Scaled(factor float64) Distribution {
	d.Scale *= factor
	return d
}

func (d Lomax) hazard(x float64) float64 { return d.Shape * math.Log1p(max(x, 0)/d.Scale) }

// CDF returns P(X ≤ x).
func (d Lomax) CDF(x float64) float64 { return -math.Expm1(-d.hazard(x)) }

// Survival returns P(X > x).
func (d Lomax) Survival(x float64) float64 { return math.Exp(-d.hazard(x)) }

// LogDensity returns the logarithm of the density at x > 0.
func (d Lomax) LogDensity(x float64) float64 { return math.Log(d.Shape/(d.Scale+x)) - d.hazard(x) }

// Quantile returns the x with CDF(x) = p.
func (d Lomax) Quantile(p float64) float64 { return d.Scale * math.Expm1(-math.Log1p(-p)/d.Shape) }

// Mean returns Scale / (Shape - 1), or +Inf for a Shape of 1 or less.
func (d Lomax) Mean() float64 {
	if d.Shape <= 1 {
		return math.Inf(1)
	}
	return d.Scale / (d.Shape - 1)
}

// Variance returns mean²·Shape / (Shape - 2), or +Inf for a Shape of 2 or less.
func (d Lomax) Variance() float64 {
	if d.Shape <= 2 {
		return math.Inf(1)
	}
	return d.Mean() * d.Mean() * d.Shape / (d.Shape - 2)
}

func (d Lomax) partialMean(a, b float64) float64 {
	area := (d.Scale + a) * powerIntegral(d.Shape, math.Log1p((b-a)/(d.Scale+a))) // of the survival, over that at a
	return d.Survival(a)*(a+area) - b*d.Survival(b)
}

func (d Lomax) logLikelihood(p *points) float64 {
	logs, _ := lomaxSums(p, d.Scale)
	return p.n * (math.Log(d.Shape/d.Scale) - (d.Shape+1)*logs)
}

// lomaxSums returns the means of ln(1+z) and z/(1+z), for z = x/scale.
func lomaxSums(p *points, scale float64) (logs, ratios float64) {
	for i, x := range p.x {
		z := x / scale
		logs += p.weight[i] * math.Log1p(z)
		ratios += p.weight[i] * z / (1 + z)
	}
	return logs / p.n, ratios / p.n
}

func errLomaxLimit() error {
	return fmt.Errorf("%w, and rises towards the exponential's", ErrNoMaximum)
}

// fitLomax maximises the profile likelihood of the scale, for which the best shape is 1 / mean(ln(1 + x/scale)).
// The profile can have several peaks, so a scan on the merged points looks for all of them.
func fitLomax(p *points) (law, error) {
	slope := func(p *points, logScale float64) float64 {
		logs, ratios := lomaxSums(p, math.Exp(logScale))
		return (1+1/logs)*ratios - 1
	}
	var best law
	highest := Exponential{p.mean}.logLikelihood(p)
	merged := p.merged()
	first, last := p.log[0]-8, max(p.log[len(p.log)-1], p.logMean+12)
	rising := true
	for t := first; t < last; t++ {
		was := rising
		if rising = slope(merged, t+1) > 0; rising || !was {
			continue
		}
		exact := func(t float64) float64 { return slope(p, t) }
		near := root(func(t float64) float64 { return slope(merged, t) }, t, t+1)
		peak := near
		for width := 1e-3; merged != p && width < 2; width *= 10 {
			if peak = root(exact, near-width, near+width); !math.IsNaN(peak) {
				break
			}
		}
		logs, _ := lomaxSums(p, math.Exp(peak))
		d := Lomax{Shape: 1 / logs, Scale: math.Exp(peak)}
		if height := p.n * (math.Log(d.Shape/d.Scale) - 1 - logs); height > highest {
			best, highest = d, height
		}
	}
	if best == nil {
		return nil, errLomaxLimit()
	}
	return best, nil
}
