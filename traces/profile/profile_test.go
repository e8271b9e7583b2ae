package profile

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"harness/stats"
	"harness/traces"
)

func near(t rapid.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) && (!math.IsNaN(got) || !math.IsNaN(want)) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, tolerance)
	}
}

func TestLengthsEqualThoseOfASortedCopy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := rapid.SliceOfN(rapid.Int32Min(0), 2, 40).Draw(t, "input")
		output := rapid.SliceOfN(rapid.Int32Range(1, 5), len(input), len(input)).Draw(t, "output")
		var total []float64
		for i := range input {
			total = append(total, float64(input[i])+float64(output[i]))
		}
		slices.Sort(total)
		got, p := MeasureLengths(&traces.Table{Input: input, Output: output}).Total, rapid.Float64Range(0, 1).Draw(t, "p")
		near(t, "quantile", got.Quantile(p), stats.Quantile(total, p), 1e-5)
		near(t, "mean", got.Mean, stats.Mean(total), 1e-5)
		near(t, "variance", got.Variance, stats.Variance(total), 1e-6*(1+got.Variance))
	})
}

func TestPoissonArrivalsAreNotBursty(t *testing.T) {
	random, times := rand.New(rand.NewPCG(1, 2)), make([]float64, 100000)
	for i := 1; i < len(times); i++ {
		times[i] = times[i-1] + random.ExpFloat64()/2
	}
	g := MeasureGaps(times)
	near(t, "CV²", g.CV2, 1, 0.03)
	for _, l := range g.Lags {
		near(t, "autocorrelation", l.Log, 0, g.Chance())
	}
	for _, w := range MeasureWindows(times, 0)[:4] {
		near(t, "dispersion", w.Dispersion, 1, 4*math.Sqrt(2/float64(w.Count)))
	}
	if g.Dependent() {
		t.Error("independent gaps are called dependent")
	}
}

func TestRunsOfShortAndLongGapsAreDependent(t *testing.T) {
	times := []float64{0}
	for i := range 2000 { // ten gaps of 0 s, then ten of 2 s: one neighbour in ten differs
		times = append(times, times[i]+float64(2*(i/10%2)))
	}
	g := MeasureGaps(times)
	near(t, "lag 1", g.Lags[0].Raw, 0.8, 0.001)
	near(t, "lag 10", g.Lags[4].Log, -1, 0.01)
	if !g.Dependent() || g.Tied != 0.5 || g.Longest != 2 || g.Mean != 1 {
		t.Errorf("got %+v", g)
	}
}

func TestWindowsAndRatesEqualPlainCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := []float64{100, 250}
		for _, at := range rapid.SliceOfN(rapid.IntRange(100, 250), 0, 80).Draw(t, "times") {
			times = append(times, float64(at))
		}
		slices.Sort(times)
		between := func(from, to float64) int {
			a, _ := slices.BinarySearch(times, from)
			b, _ := slices.BinarySearch(times, to)
			return b - a
		}
		for _, w := range MeasureWindows(times, 1) {
			least, most := len(times), 0
			var counts []float64
			for from := 100.0; from <= 250; from++ {
				n := between(from, from+w.Width)
				if most = max(most, n); from+w.Width > 250 {
					continue
				}
				if least = min(least, n); math.Mod(from-100, w.Width) == 0 {
					counts = append(counts, float64(n))
				}
			}
			if q, b := w.Quietest, w.Busiest; q.Requests != least || b.Requests != most || between(q.From, q.To) != least || between(b.From, b.To) != most {
				t.Fatalf("got %+v, want from %d to %d requests", w, least, most)
			}
			if len(counts) >= 10 {
				near(t, "dispersion", w.Dispersion, stats.Variance(counts)/stats.Mean(counts), 1e-9)
			}
		}
		twos, counted := slices.Repeat([]int32{2}, len(times)), 0
		for _, p := range Rates(&traces.Table{Arrival: times, Input: twos, Output: twos}, 1) {
			counted += between(p.From, p.To)
			near(t, "output rate", p.Output, 2*float64(between(p.From, p.To))/(p.To-p.From), 1e-9)
		}
		near(t, "requests in all periods", float64(counted), float64(len(times)), 0)
	})
}

func TestPrefixReuseNeedsTheSameBlocksFromTheStart(t *testing.T) {
	table := &traces.Table{
		Input: []int32{20, 30, 20, 15}, Output: make([]int32, 4),
		// The second shares 20 tokens, the third none though an id recurs, and the last all of its 15.
		Prefixes: traces.Prefixes{IDs: []uint64{0, 1, 0, 1, 2, 7, 1, 0, 1, 9}, Offsets: []int{0, 2, 5, 7, 10}, BlockTokens: 10},
	}
	if got, _ := PrefixReuse(table); got != (Reuse{BlockTokens: 10, Tokens: 35.0 / 85, Requests: 0.5, Blocks: 5}) {
		t.Errorf("got %+v", got)
	}
}

func TestMixLeavesOutUnusedLabels(t *testing.T) {
	labels := traces.Labels{Names: []string{"a", "filtered out", "b", ""}, Codes: []int32{0, 2, 2, 3}}
	got := Mix(&traces.Table{Input: []int32{1, 2, 3, 4}, Output: []int32{5, 6, 7, 8}}, labels)
	if want := []Group{{"b", 2, 5, 13}, {"", 1, 4, 8}, {"a", 1, 1, 5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if names, rows := Distinct(labels); names != 2 || rows != 3 {
		t.Errorf("got %d names on %d rows", names, rows)
	}
}
