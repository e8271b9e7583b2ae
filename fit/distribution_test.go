package fit

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"pgregory.net/rapid"
)

func agree(t rapid.TB, what string, got, want, relative float64) {
	t.Helper()
	if !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s = %.12g, want %.12g within a relative %g", what, got, want, relative)
	}
}

func examples() []law {
	return []law{Exponential{3}, Gamma{0.4, 9}, Gamma{7, 0.5}, Weibull{0.7, 3}, Lognormal{0.5, 1.2}, Pareto{4.5, 2}, Lomax{4.5, 12}}
}

// Integrals of the density, on a log scale, check every closed form.
func TestClosedFormsEqualIntegrals(t *testing.T) {
	for _, d := range examples() {
		moment := func(power, from, to float64) float64 {
			return quad.Fixed(func(l float64) float64 { return math.Exp((power+1)*l + d.LogDensity(math.Exp(l))) },
				math.Log(from), math.Log(to), 2000, nil, 0)
		}
		name, least := Describe(d), d.Quantile(1e-14)
		agree(t, name+" CDF", d.CDF(5), moment(0, least, 5), 1e-9)
		agree(t, name+" survival", d.Survival(200), moment(0, 200, 1e8), 1e-9)
		agree(t, name+" mean", d.Mean(), moment(1, least, 1e8), 1e-9)
		agree(t, name+" variance", d.Variance()+d.Mean()*d.Mean(), moment(2, least, 1e8), 1e-9)
		agree(t, name+" partial mean", d.partialMean(3, 8), moment(1, 3, 8), 1e-9)

		scaled := d.Scaled(42 / d.Mean())
		agree(t, name+" new mean", scaled.Mean(), 42, 1e-12)
		agree(t, name+" new CV²", CV2(scaled), CV2(d), 1e-12)
		if d.CDF(-1) != 0 || d.Survival(0) != 1 || d.CDF(math.Inf(1)) != 1 || !math.IsInf(d.Quantile(1), 1) {
			t.Errorf("%s is wrong at an end", name)
		}
	}
}

func TestQuantileInvertsBothTails(t *testing.T) {
	for _, d := range append(examples(), Gamma{0.06, 1}, Gamma{0.999, 1}, Gamma{1.001, 1}, Gamma{5000, 1}, Gamma{1e7, 1}) {
		for _, p := range []float64{0x1p-50, 0x1p-20, 1.0 / 64, 0.25, 0.5} {
			if d.Family() != FamilyPareto || p > 1e-6 { // floats near its minimum are too far apart
				agree(t, Describe(d)+" lower tail", d.CDF(d.Quantile(p)), p, 1e-8)
			}
			agree(t, Describe(d)+" upper tail", d.Survival(d.Quantile(1-p)), p, 1e-8)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		d := Gamma{math.Exp(rapid.Float64Range(-5, 9).Draw(t, "log shape")), 1}
		p := rapid.Float64Range(0.02, 0.999999).Draw(t, "p")
		agree(t, Describe(d), d.CDF(d.Quantile(p)), p, 1e-9)
	})
}

func TestFarTailOfAHugeGammaShape(t *testing.T) {
	d := Gamma{1e7, 1}
	x := 1e7 - 5*math.Sqrt(1e7)
	want := quad.Fixed(func(x float64) float64 { return math.Exp(d.LogDensity(x)) }, x-2e4, x, 200, nil, 0)
	agree(t, "CDF", d.CDF(x), want, 1e-6)
}

func TestHeavyTailsHaveNoMeanToRescale(t *testing.T) {
	for _, d := range []Distribution{Pareto{1, 2}, Lomax{0.5, 2}} {
		if !math.IsInf(d.Mean(), 1) || !math.IsInf(CV2(d), 1) {
			t.Errorf("%s: mean %v, CV² %v", Describe(d), d.Mean(), CV2(d))
		}
	}
}
