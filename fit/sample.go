package fit

import (
	"fmt"
	"math"
	"slices"
)

// A Sample is a set of observations and the way in which they were rounded. It holds each distinct value once, with
// its count. It never changes and is safe for concurrent use.
type Sample struct {
	values, counts []float64 // ascending
	n              int
	mean, variance float64
	rounding       rounding

	// The first `wide` values enter the likelihood by their probability. Beside the others a tick is so short that
	// density × tick is as good, and far cheaper: they are the narrow points, nil if there are none.
	wide   int
	narrow *points
}

// Exact returns a sample of positive values that were not rounded.
func Exact(values []float64) (*Sample, error) {
	for i, x := range values {
		if !(x > 0) || math.IsInf(x, 0) {
			return nil, fmt.Errorf("%w: value %d is %g, not a positive number", ErrValue, i+1, x)
		}
	}
	return newSample(len(values), func(i int) float64 { return values[i] }, rounding{})
}

// Counts returns a sample of whole numbers, each taken as a continuous value rounded to the nearest one.
// Unless the sample holds a 0, everything below 1.5 is taken to give 1.
func Counts[T int | int32 | int64](values []T) (*Sample, error) {
	r := rounding{tick: 1, least: 1}
	for i, x := range values {
		if x < 0 {
			return nil, fmt.Errorf("%w: count %d is %d", ErrValue, i+1, x)
		}
		if x == 0 {
			r.least = 0
		}
	}
	return newSample(len(values), func(i int) float64 { return float64(values[i]) }, r)
}

// Gaps returns the sample of the gaps between ascending times, which were read from a clock with the tick that
// [Resolution] finds. Tied times give gaps of 0, which count like any other: the mean is span / (len(times) - 1).
func Gaps(times []float64) (*Sample, error) {
	ties, shortest := false, math.Inf(1)
	for i := 1; i < len(times); i++ {
		switch gap := times[i] - times[i-1]; {
		case !(gap >= 0) || math.IsInf(gap, 0):
			return nil, fmt.Errorf("%w: time %d is %g, after %g", ErrValue, i+1, times[i], times[i-1])
		case gap == 0:
			ties = true
		default:
			shortest = min(shortest, gap)
		}
	}
	r := rounding{tick: Resolution(times), clock: true}
	if r.tick == 0 && ties { // a tie is then a gap too short to matter
		r.tick = min(shortest, 1e-6*(times[len(times)-1]-times[0])/float64(len(times)))
	}
	gap := func(i int) float64 { return times[i+1] - times[i] }
	s, err := newSample(len(times)-1, gap, r)
	if err == nil && s.CV2() < 1e-12 { // equal gaps, but for the rounding of floats
		return newSample(s.n, func(int) float64 { return s.mean }, r)
	}
	return s, err
}

// newSample tallies n values, which are moved to the nearest tick.
func newSample(n int, at func(i int) float64, r rounding) (*Sample, error) {
	if n < 2 {
		return nil, ErrTooFew
	}
	s := &Sample{n: n, rounding: r}
	for i := range n {
		s.mean += at(i)
	}
	s.mean /= float64(n)

	var small []int // counts by number of ticks: most rounded values need no sorting
	var rest []float64
	if r.tick > 0 {
		small = make([]int, min(n, 1<<16))
	}
	for i := range n {
		x := at(i)
		s.variance += (x - s.mean) * (x - s.mean)
		if r.tick > 0 {
			k := r.ticks(x)
			if k < float64(len(small)) {
				small[int(k)]++
				continue
			}
			x = k * r.tick
		}
		rest = append(rest, x)
	}
	s.variance /= float64(n - 1)
	for k, count := range small {
		if count > 0 {
			s.values, s.counts = append(s.values, float64(k)*r.tick), append(s.counts, float64(count))
		}
	}
	slices.Sort(rest)
	for i, x := range rest {
		if i == 0 || x != rest[i-1] {
			s.values, s.counts = append(s.values, x), append(s.counts, 0)
		}
		s.counts[len(s.counts)-1]++
	}

	limit := wideTicks * r.tick
	if len(s.values) <= 64 { // the law may be only a few ticks broad
		limit = 1e4 * r.tick
	}
	s.wide, _ = slices.BinarySearch(s.values, limit)
	if s.wide < len(s.values) {
		s.narrow = newPoints(s.values[s.wide:], s.counts[s.wide:])
	}
	return s, nil
}

// Len returns the number of observations.
func (s *Sample) Len() int { return s.n }

// Mean returns the mean of the observations.
func (s *Sample) Mean() float64 { return s.mean }

// CV2 returns their variance (divisor n - 1) over their squared mean.
func (s *Sample) CV2() float64 { return s.variance / s.mean / s.mean }

// Resolution returns the step to which the observations were rounded, or 0.
func (s *Sample) Resolution() float64 { return s.rounding.tick }

// Coarse reports whether the sample is of gaps that are mostly shorter than the clock's tick. The data then say little
// or nothing about their shape, however close a fit is.
func (s *Sample) Coarse() bool {
	return s.rounding.clock && s.values[0] == 0 && 2*s.counts[0] > float64(s.n)
}

// Distinct returns the number of different values.
func (s *Sample) Distinct() int { return len(s.values) }

// At returns the i-th smallest of the different values, from 0, and how often it occurs.
func (s *Sample) At(i int) (value float64, count int) { return s.values[i], int(s.counts[i]) }

// Survival returns the probability that a draw from d, rounded as the sample was, exceeds x.
func (s *Sample) Survival(d Distribution, x float64) float64 {
	if s.rounding.tick == 0 {
		return d.Survival(x)
	}
	return s.rounding.tail(d, math.Floor(x/s.rounding.tick+1e-6), true)
}
