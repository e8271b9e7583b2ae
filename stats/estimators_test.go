package stats_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"harness/stats"
)

func ExamplePaired() {
	fcfs := []float64{10.2, 14.8, 9.1, 21.5, 12.0}
	sjf := []float64{8.1, 11.9, 7.4, 18.0, 9.8}
	saved := stats.Paired(fcfs, sjf).Interval(0.05)
	fmt.Printf("%.2f s (%.2f to %.2f)\n", saved.Mean, saved.Low, saved.High)
	// Output: 2.48 s (1.59 to 3.37)
}

func TestShortAndConstantSamples(t *testing.T) {
	if i := stats.MeanInterval([]float64{3}, 0.05); i.Mean != 3 || !math.IsNaN(i.Low) || !math.IsNaN(i.High) {
		t.Errorf("one value gives %+v", i)
	}
	if i := stats.MeanInterval(nil, 0.05); !math.IsNaN(i.Mean) || !math.IsNaN(stats.Quantile(nil, 0.5)) {
		t.Errorf("no value gives %+v", i)
	}
	x, tenths := []float64{1, 5, 2}, slices.Repeat([]float64{0.1}, 7)
	for _, e := range []stats.Estimate{stats.Paired(x, x), stats.Welch(tenths, tenths[:3])} {
		if i := e.Interval(0.05); e.P() != 1 || i.Low != 0 || i.High != 0 {
			t.Errorf("no difference gives p = %v and %+v", e.P(), i)
		}
	}
	if p := stats.Holm([]float64{0.04, math.NaN(), 0.01}); p[0] != 0.04 || !math.IsNaN(p[1]) || p[2] != 0.02 {
		t.Errorf("Holm with a missing test gives %v", p)
	}
	if cut := stats.MSER([]float64{1, 2, 3}, 5); cut.Cut != 0 || cut.Mean != 2 {
		t.Errorf("less than a batch gives %+v", cut)
	}
}

func TestMomentsAndWindowsMatchPlainForms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n, window := rapid.IntRange(3, 40).Draw(t, "n"), rapid.IntRange(0, 45).Draw(t, "window")
		x, y := normals(rng, n, 5, 1), normals(rng, n, 0, 2)
		if math.Abs(stats.Skewness(x)-stat.Skew(x, nil)) > 1e-9 || math.Abs(stats.Correlation(x, y)-stat.Correlation(x, y, nil)) > 1e-9 {
			t.Fatal("skewness or correlation differs from gonum's")
		}
		smooth := stats.MovingAverage(x, window)
		if len(smooth) != max(0, n-window) {
			t.Fatalf("%d points", len(smooth))
		}
		for i, got := range smooth {
			if reach := min(i, window); math.Abs(got-stat.Mean(x[i-reach:i+reach+1], nil)) > 1e-9 {
				t.Fatalf("point %d is %v", i, got)
			}
		}
	})
}

func TestFiellerBoundsAreWhereTheTestTips(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	a, b := normals(rng, 8, 10, 2), normals(rng, 8, 4, 1)
	ratio := stats.PairedRatio(a, b, 0.05)
	for _, bound := range []float64{ratio.Low, ratio.High} {
		scaled := slices.Clone(b)
		for i := range scaled {
			scaled[i] *= bound
		}
		near(t, "p at the bound", stats.Paired(a, scaled).P(), 0.05, 1e-9)
	}
	if vague := stats.PairedRatio(a, normals(rng, 8, 0, 1), 0.01); !math.IsInf(vague.High, 1) {
		t.Errorf("a denominator near 0 gives %+v", vague)
	}
}

func TestIntervalsCover(t *testing.T) {
	// correlated draws pairs with unit variances and correlation 0.8, of which Var(a-b) is 0.4.
	correlated := func(rng *rand.Rand, n int) (a, b []float64) {
		a, b = normals(rng, n, 0, 1), normals(rng, n, 0, 0.6)
		for i := range b {
			b[i] += 0.8 * a[i]
		}
		return a, b
	}
	for name, c := range map[string]struct {
		least, most float64
		covers      func(*rand.Rand) bool
	}{
		"Welch ratio": {0.935, 0.965, func(rng *rand.Rand) bool {
			return stats.WelchRatio(normals(rng, 6, 30, 9), normals(rng, 12, 10, 1), 0.05).Contains(3)
		}},
		"variance ratio": {0.95, 0.99, func(rng *rand.Rand) bool {
			a, b := correlated(rng, 10)
			return stats.VarianceRatio(a, b, 0.05).Contains(5)
		}},
		"variance ratio of lognormals": {0.9, 0.99, func(rng *rand.Rand) bool {
			a, b := correlated(rng, 40)
			for i := range a {
				a[i], b[i] = math.Exp(a[i]/2), math.Exp(b[i]/2)
			}
			return stats.VarianceRatio(a, b, 0.05).Contains(math.Expm1(0.25) / (math.Exp(0.25) - math.Exp(0.2)))
		}},
	} {
		const repeats = 4000
		rng, covered := rand.New(rand.NewPCG(6, 6)), 0.0
		for range repeats {
			if c.covers(rng) {
				covered += 1.0 / repeats
			}
		}
		t.Logf("%s: %.3f", name, covered)
		if covered < c.least || covered > c.most {
			t.Errorf("%s: coverage %.3f, want %v to %v", name, covered, c.least, c.most)
		}
	}
}

// The t bound on the side of an exponential sample's long tail misses 10% of the time, where 2.5% is promised.
func TestSkewedCriticalMendsTheBoundOnTheLongSide(t *testing.T) {
	const repeats, n = 10_000, 10
	rng, x := rand.New(rand.NewPCG(4, 4)), make([]float64, n)
	critical := stats.TCritical(0.05, n-1)
	var plain, mended, rejected float64
	for range repeats {
		for i := range x {
			x[i] = rng.ExpFloat64() - 1
		}
		e := stats.OneSample(x)
		if e.Within(critical).High < 0 {
			plain += 1.0 / repeats
		}
		if e.Within(stats.SkewedCritical(critical, stats.Skewness(x), n)).High < 0 {
			mended += 1.0 / repeats
		}
		if anova(t, []stats.Factor{{Levels: 2, Within: true}}, [][]float64{x, make([]float64, n)})[0].RobustP < 0.05 {
			rejected += 1.0 / repeats
		}
	}
	if plain < 0.085 || mended > 0.06 || rejected > 0.07 || rejected < 0.03 {
		t.Errorf("the t bound misses %.3f, the mended one %.3f, and the robust test rejects %.3f", plain, mended, rejected)
	}
}
