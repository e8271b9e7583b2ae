package fit

import (
	"fmt"
	"math"
	"strings"
)

// A Distribution is a continuous law on the positive numbers. Its parameters must be finite and, but for a
// lognormal's Mu, positive.
type Distribution interface {
	Family() Family
	Parameters() []Parameter

	CDF(x float64) float64        // P(X ≤ x)
	Survival(x float64) float64   // P(X > x), accurate where 1 - CDF is not
	LogDensity(x float64) float64 // for x > 0
	Quantile(p float64) float64   // for p in [0, 1]
	Mean() float64                // +Inf if there is none
	Variance() float64            // +Inf if there is none

	// Scaled returns the law of factor·X, for factor > 0.
	Scaled(factor float64) Distribution
}

// A Parameter is one named number of a distribution.
type Parameter struct {
	Name  string
	Value float64
}

// A Family names a kind of distribution.
type Family string

// The families.
const (
	FamilyExponential Family = "exponential"
	FamilyGamma       Family = "gamma"
	FamilyWeibull     Family = "weibull"
	FamilyLognormal   Family = "lognormal"
	FamilyPareto      Family = "pareto"
	FamilyLomax       Family = "lomax"
)

// Families returns every family, the simplest first.
func Families() []Family {
	return []Family{FamilyExponential, FamilyGamma, FamilyWeibull, FamilyLognormal, FamilyPareto, FamilyLomax}
}

// CV2 returns the squared coefficient of variation, variance / mean²: 1 for an exponential, +Inf without a variance.
func CV2(d Distribution) float64 {
	variance := d.Variance()
	if math.IsInf(variance, 0) {
		return variance
	}
	return variance / d.Mean() / d.Mean()
}

// Describe returns a distribution in words: "gamma(shape 0.5, scale 2)".
func Describe(d Distribution) string {
	var parts []string
	for _, p := range d.Parameters() {
		parts = append(parts, fmt.Sprintf("%s %.4g", p.Name, p.Value))
	}
	return fmt.Sprintf("%s(%s)", d.Family(), strings.Join(parts, ", "))
}

// law is what fitting needs of a family beyond [Distribution].
type law interface {
	Distribution
	// partialMean returns E[X; a < X ≤ b] for 0 ≤ a < b.
	partialMean(a, b float64) float64
	// logLikelihood returns Σ weight·LogDensity(x).
	logLikelihood(p *points) float64
}
