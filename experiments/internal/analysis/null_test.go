package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// heavyNull draws lognormal cells that all have the same geometric mean. Their spreads differ tenfold, and so do the
// correlations of the cells that share streams.
func heavyNull(rng *rand.Rand, shared int) Dataset {
	factors, noise := study(shared), map[[5]int]float64{}
	draw := func(source int, levels []int, r int) float64 {
		key := [5]int{source, r}
		copy(key[2:], levels[shared:])
		if _, drawn := noise[key]; !drawn {
			noise[key] = rng.NormFloat64()
		}
		return noise[key]
	}
	return dataset(factors, combinations(factors), 10, func(l []int, r int) float64 {
		spread := []float64{1.5, 0.6, 0.5}[l[0]] * []float64{0.5, 0.7, 1}[l[1]] * []float64{1, 0.3}[l[2]]
		return math.Exp(spread * (draw(0, l, r) + 0.4*draw(1+l[0], l, r) + 0.1*rng.NormFloat64()))
	})
}

func TestFalsePositivesUnderAHeavyTailedNull(t *testing.T) {
	const repeats = 1000
	for shared, plan := range map[int]string{0: "independent", 1: "split plot", 3: "common"} {
		rng := rand.New(rand.NewPCG(3, uint64(shared)))
		rates := make([]float64, 8) // seven terms, then any pair
		for range repeats {
			r, err := Measure(heavyNull(rng, shared), 0, Options{})
			if err != nil {
				t.Fatal(err)
			}
			found := mapped(r.Terms[r.Lead], func(t Term) bool { return t.RobustP < 0.05 })
			for i, wrong := range append(found, slices.ContainsFunc(r.Pairs, func(p Pair) bool { return p.Tests[r.Lead].AdjustedP < 0.05 })) {
				if wrong {
					rates[i] += 1.0 / repeats
				}
			}
		}
		t.Logf("%s: %.3f", plan, rates)
		if slices.Max(rates) > 0.07 || slices.Min(rates) < 0.01 {
			t.Errorf("%s: false positives %.3f, want from 0.01 to 0.07", plan, rates)
		}
	}
}
