package builtin

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"harness/traces"
)

func load(t testing.TB, name string) *traces.Table {
	table, err := Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestStandInsRepeatAndSayWhatTheyAre(t *testing.T) {
	for _, name := range Names() {
		table := load(t, name)
		if !reflect.DeepEqual(table, load(t, Prefix+name)) {
			t.Errorf("%s differs from one load to the next", name)
		}
		if s := table.Origin.Synthetic; !strings.Contains(s, "synthetic") || !strings.Contains(s, "--trace") {
			t.Errorf("%s says %q", name, s)
		}
		if !slices.IsSorted(table.Arrival) || slices.Min(table.Input) < 1 || slices.Min(table.Output) < 1 {
			t.Errorf("%s has unsorted times or empty requests", name)
		}
		if (table.Arrival == nil) != (name == "sharegpt") {
			t.Errorf("%s has %d times", name, len(table.Arrival))
		}
	}
}

func TestUnknownNameListsTheKnownOnes(t *testing.T) {
	for _, name := range []string{"burst", "", "../x"} {
		_, err := Load(name)
		var bad interface{ BadInput() bool }
		if !errors.As(err, &bad) || !strings.Contains(err.Error(), "builtin:burstgpt or builtin:sharegpt") {
			t.Errorf("Load(%q): %v", name, err)
		}
	}
}

// A likeness is a statistic on which a stand-in must be within a relative tolerance of the real trace.
type likeness struct {
	name      string
	tolerance float64
	of        func(*traces.Table) float64
}

func compare(t *testing.T, standIn, original *traces.Table, checks ...likeness) {
	checks = append(checks,
		likeness{"mean input", 0.02, func(t *traces.Table) float64 { return stat.Mean(floats(t.Input), nil) }},
		likeness{"mean output", 0.02, func(t *traces.Table) float64 { return stat.Mean(floats(t.Output), nil) }},
		likeness{"input CV²", 0.1, func(t *traces.Table) float64 { return cv2(floats(t.Input)) }},
		likeness{"output CV²", 0.1, func(t *traces.Table) float64 { return cv2(floats(t.Output)) }},
		likeness{"1 + correlation of the lengths", 0.05, func(t *traces.Table) float64 {
			return 1 + stat.Correlation(floats(t.Input), floats(t.Output), nil)
		}})
	for _, c := range checks {
		got, want := c.of(standIn), c.of(original)
		t.Logf("%s: stand-in %.4g, real %.4g", c.name, got, want)
		if !(math.Abs(got/want-1) <= c.tolerance) {
			t.Errorf("%s is not within %g of the real one", c.name, c.tolerance)
		}
	}
}

func TestShareGPTIsLikeTheRealLengths(t *testing.T) { compare(t, load(t, "sharegpt"), realShareGPT(t)) }

func TestBurstGPTIsLikeTheRealWeek(t *testing.T) {
	compare(t, load(t, "burstgpt"), realBurstGPT(t),
		likeness{"mean gap", 0.01, func(t *traces.Table) float64 { return stat.Mean(gaps(t), nil) }},
		likeness{"gap CV²", 0.25, func(t *traces.Table) float64 { return cv2(gaps(t)) }},
		likeness{"lag-1 correlation of the gaps' scores", 0.2, func(t *traces.Table) float64 { return lagOne(normalScores(gaps(t))) }},
		likeness{"dispersion by minute", 0.25, func(t *traces.Table) float64 { return dispersion(t, 60) }},
		likeness{"dispersion by 10 minutes", 0.25, func(t *traces.Table) float64 { return dispersion(t, 600) }},
		likeness{"mean wait at 14 tokens/s", 0.25, func(t *traces.Table) float64 { return meanWait(t, 14) }},
		likeness{"mean wait at 28 tokens/s", 0.35, func(t *traces.Table) float64 { return meanWait(t, 28) }})
}

func cv2(x []float64) float64 {
	mean, variance := stat.MeanVariance(x, nil)
	return variance / mean / mean
}

func gaps(t *traces.Table) (gaps []float64) {
	for i := 1; i < t.Len(); i++ {
		gaps = append(gaps, t.Arrival[i]-t.Arrival[i-1])
	}
	return gaps
}

func dispersion(t *traces.Table, window float64) float64 {
	counts := make([]float64, int(7*86400/window))
	for _, at := range t.Arrival {
		counts[int(at/window)]++
	}
	return cv2(counts) * stat.Mean(counts, nil)
}

// meanWait is that of one first-come server, by Lindley's recursion.
func meanWait(t *traces.Table, tokensPerSecond float64) float64 {
	var wait, total float64
	for i, gap := range gaps(t) {
		wait = max(0, wait+float64(t.Output[i])/tokensPerSecond-gap)
		total += wait
	}
	return total / float64(t.Len())
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		load(b, "burstgpt")
	}
}
