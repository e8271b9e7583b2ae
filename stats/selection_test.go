package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"harness/stats"
)

func selection(t *testing.T, systems, initial int, zone, alpha float64, value func(replication int) []float64) *stats.Selection {
	t.Helper()
	s, err := stats.NewSelection(systems, initial, zone, alpha)
	for r := 0; err == nil && !s.Done(); r++ {
		err = s.Add(value(r))
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSelectionIsRightAsOftenAsItSays(t *testing.T) {
	const repeats = 2000
	rng, right := rand.New(rand.NewPCG(8, 8)), 0.0
	for range repeats {
		s := selection(t, 5, 10, 0.5, 0.05, func(int) []float64 {
			values := normals(rng, 5, rng.NormFloat64(), 1)
			values[3] -= 0.5 // the least favourable case: all others are exactly the zone behind
			values[0] += 10
			return values
		})
		if s.Best() == 3 {
			right += 1.0 / repeats
		}
		if s.Replications(0) > 15 {
			t.Fatalf("a hopeless system ran %d times", s.Replications(0))
		}
	}
	t.Logf("right: %.3f", right)
	if right < 0.95 || right > 0.99 {
		t.Errorf("right in %.3f of selections, want a little over 0.95", right)
	}
}

// With 3 initial replications and 0.05 of an alpha of 0.0625, h² is 18. The differences 0, 1, 2, 1.001, 1.001... have S² = 1 and a sum
// just over r, which first exceeds 9 - r/2 at r = 6.
func TestSelectionStopsWhereWorkedByHand(t *testing.T) {
	s := selection(t, 2, 3, 1, 0.0625, func(r int) []float64 {
		if r < 3 {
			return []float64{float64(r), 0}
		}
		return []float64{1.001, 0}
	})
	if s.Best() != 1 || s.Replications(0) != 6 {
		t.Errorf("chose %d after %d replications", s.Best(), s.Replications(0))
	}
}

// The allowance alone would keep this system for some 50,000 replications.
func TestSelectionSoonDropsASystemThatIsNoisyAndFarBehind(t *testing.T) {
	s := selection(t, 2, 20, 0.5, 0.05, func(r int) []float64 { return []float64{10, float64(2000 + 8000*(r%2))} })
	if s.Best() != 0 || s.Replications(1) != 20 {
		t.Errorf("chose %d after %d replications", s.Best(), s.Replications(1))
	}
}

func TestSelectionEndsOnTiesAndRefusesNaN(t *testing.T) {
	if s := selection(t, 3, 5, 1, 0.05, func(r int) []float64 { return []float64{9, float64(r), float64(r)} }); s.Best() != 1 {
		t.Errorf("chose %d of two identical systems", s.Best())
	}
	s, _ := stats.NewSelection(2, 5, 1, 0.05)
	if s.Add([]float64{1, math.NaN()}) == nil || s.Replications(0) != 0 {
		t.Error("a missing value was taken")
	}
	if _, err := stats.NewSelection(2, 5, 0, 0.05); err == nil {
		t.Error("a zone of 0, which never ends, was taken")
	}
}
