package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPercentilesInterpolateAsNumPy(t *testing.T) {
	// numpy.percentile(range(1, 11), [50, 95, 99])
	got := new(selector).percentiles([]float64{7, 1, 10, 3, 5, 9, 2, 8, 4, 6})
	for i, want := range [3]float64{5.5, 9.55, 9.91} {
		if math.Abs(got[i]-want) > 1e-12 {
			t.Errorf("percentile %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestSelectionEqualsSorting(t *testing.T) {
	var s selector
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		values := make([]float64, rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(300, 5000)).Draw(t, "n"))
		zeros := rapid.SampledFrom([]float64{0, 0.3, 0.5, 0.95, 1}).Draw(t, "share of zeros")
		scale := rapid.SampledFrom([]float64{1e-300, 1e-5, 1, 6e4, 1e12}).Draw(t, "scale")
		spread := rapid.SampledFrom([]float64{0, 1e-9, 1, 8}).Draw(t, "spread")
		tied := rapid.Bool().Draw(t, "tied")
		for i := range values {
			z := random.NormFloat64()
			if tied {
				z = math.Round(z)
			}
			if random.Float64() >= zeros {
				values[i] = scale * math.Exp(spread*z)
			}
		}
		sorted := slices.Sorted(slices.Values(values))
		if rapid.Bool().Draw(t, "presorted") {
			copy(values, sorted)
		}
		got := s.percentiles(values)
		for i, p := range []float64{0.5, 0.95, 0.99} {
			whole, part := math.Modf(p * float64(len(sorted)-1))
			low, high := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
			if want := low + part*(high-low); math.Abs(got[i]-want) > 1e-12*high {
				t.Fatalf("p%v is %v, want %v", 100*p, got[i], want)
			}
		}
	})
}
