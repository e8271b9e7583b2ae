package stats

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Selection is the fully sequential procedure of Kim and Nelson (2001). It finds the system with the smallest mean
// with probability at least 1-alpha, provided that this mean beats all others by the indifference zone or more and
// that replications are normal. Systems may share random numbers. To find the largest mean, negate the values.
//
// On its own that procedure keeps a hopeless system for a time that grows with its variance over the zone. So a fifth
// of alpha goes to paired t tests that drop such systems, whenever the replications have doubled. Both parts bound the
// chance that one rival puts the best out, so their errors add up to alpha at most.
//
// Run one more replication of every system in Alive, pass the values to Add, and repeat until Done.
type Selection struct {
	initial int
	zone    float64
	h2      float64

	look      int     // the number of replications at the next t tests
	lookAlpha float64 // one-sided, for each of them; it halves from look to look

	values    [][]float64 // per system
	variances [][]float64 // [i][j], j < i: of the first stage's differences
	sums      []float64
	alive     []int
}

// maxSystems bounds the table of pairwise variances.
const maxSystems = 5000

// testShare is the part of alpha that the t tests spend.
const testShare = 0.2

// NewSelection starts a selection among the given number of systems. None is dropped before each has had the initial
// number of replications, from which the variances are estimated; 10 or more is usual.
func NewSelection(systems, initial int, zone, alpha float64) (*Selection, error) {
	switch {
	case systems < 2 || systems > maxSystems:
		return nil, fmt.Errorf("selection needs from 2 to %d systems, not %d", maxSystems, systems)
	case initial < 2:
		return nil, errors.New("selection needs at least 2 initial replications")
	case !(zone > 0) || math.IsInf(zone, 0):
		return nil, errors.New("the indifference zone must be positive and finite")
	case !(alpha > 0 && alpha < 1-1/float64(systems)):
		return nil, fmt.Errorf("the probability of a correct selection must be below 1 and above that of a guess, 1/%d", systems)
	}
	df, perRival := float64(initial-1), alpha/float64(systems-1)
	s := &Selection{
		initial: initial, zone: zone,
		h2:   df * (math.Pow(2*(1-testShare)*perRival, -2/df) - 1),
		look: initial, lookAlpha: testShare * perRival / 2,
		values: make([][]float64, systems), sums: make([]float64, systems),
	}
	for i := range systems {
		s.alive = append(s.alive, i)
	}
	return s, nil
}

// Add takes one replication: a value per system, of which only those of the systems in Alive are read.
// It does nothing once the selection is done.
func (s *Selection) Add(values []float64) error {
	if len(values) != len(s.sums) {
		return fmt.Errorf("got %d values for %d systems", len(values), len(s.sums))
	}
	if s.Done() {
		return nil
	}
	for _, i := range s.alive {
		if math.IsNaN(values[i]) || math.IsInf(values[i], 0) {
			return fmt.Errorf("system %d has no finite value in replication %d", i, len(s.values[i]))
		}
	}
	for _, i := range s.alive {
		s.sums[i] += values[i]
		s.values[i] = append(s.values[i], values[i])
	}
	r := len(s.values[s.alive[0]])
	if r == s.initial {
		s.estimateVariances()
	}
	if r >= s.initial {
		s.screen(float64(r))
	}
	if r == s.look {
		critical := TCritical(2*s.lookAlpha, float64(r-1))
		s.drop(func(i, j int) bool { return s.sums[i] > s.sums[j] && Paired(s.values[i], s.values[j]).T() > critical })
		s.look, s.lookAlpha = 2*s.look, s.lookAlpha/2
	}
	return nil
}

// drop removes each system i that another in contention, j, has beaten.
func (s *Selection) drop(beaten func(i, j int) bool) {
	var kept []int
	for _, i := range s.alive {
		if !slices.ContainsFunc(s.alive, func(j int) bool { return i != j && beaten(i, j) }) {
			kept = append(kept, i)
		}
	}
	s.alive = kept
}

func (s *Selection) estimateVariances() {
	s.variances = make([][]float64, len(s.values))
	for i := range s.values {
		for j := range i {
			se := Paired(s.values[i], s.values[j]).SE
			s.variances[i] = append(s.variances[i], se*se*float64(s.initial))
		}
	}
}

// screen drops each system whose sum exceeds another's by more than max(0, h²S²/(2δ) - δr/2).
// Once that allowance is 0, an exact tie goes to the earlier system.
func (s *Selection) screen(r float64) {
	s.drop(func(i, j int) bool {
		allowance := max(0, s.h2*s.variances[max(i, j)][min(i, j)]/(2*s.zone)-s.zone*r/2)
		behind := s.sums[i] - s.sums[j]
		return behind > allowance || (behind == 0 && allowance == 0 && j < i)
	})
}

// Alive returns the systems still in contention, in ascending order.
func (s *Selection) Alive() []int { return slices.Clone(s.alive) }

// Done reports whether one system is left.
func (s *Selection) Done() bool { return len(s.alive) == 1 }

// Bound returns the number of replications by which the selection is sure to be done: h²S²/δ² for the most variable
// pair in contention, where the allowance reaches 0. It is known once the initial replications are in.
func (s *Selection) Bound() int {
	bound := float64(max(s.initial, len(s.values[s.alive[0]])))
	if s.variances == nil {
		return int(bound)
	}
	for k, i := range s.alive {
		for _, j := range s.alive[:k] {
			bound = max(bound, math.Ceil(s.h2*s.variances[i][j]/s.zone/s.zone))
		}
	}
	return int(min(bound, math.MaxInt32))
}

// Best returns the system in contention with the smallest mean so far. The guarantee holds only once Done.
func (s *Selection) Best() int {
	best := s.alive[0]
	for _, i := range s.alive {
		if s.sums[i] < s.sums[best] {
			best = i
		}
	}
	return best
}

// Replications returns how many replications a system has had; for one that was dropped, that is when.
func (s *Selection) Replications(system int) int { return len(s.values[system]) }

// Mean returns the mean of a system's replications.
func (s *Selection) Mean(system int) float64 { return s.sums[system] / float64(len(s.values[system])) }
