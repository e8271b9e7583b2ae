package fit

import "math"

// KS returns the two-sided Kolmogorov–Smirnov distance: the largest difference between the sample's cumulative
// distribution and that of d, rounded as the sample was.
func (s *Sample) KS(d Distribution) float64 {
	// Both functions rise, so between two values the difference is bounded by what is known at those two. Halving
	// only the ranges that could beat the largest so far visits few of the values of a large sample.
	seen := make([]float64, len(s.values)+1) // seen[i] is the share of the sample before value i
	for i, count := range s.counts {
		seen[i+1] = seen[i] + count
	}
	for i := range seen {
		seen[i] /= float64(s.n)
	}
	distance := 0.0
	visit := func(i int) (before, through float64) {
		before, through = s.tails(d, s.values[i], false)
		distance = max(distance, before-seen[i], seen[i+1]-through, seen[i]-before, through-seen[i+1])
		return before, through
	}
	type stretch struct {
		first, last int // both visited
		low, high   float64
	}
	last := len(s.values) - 1
	_, low := visit(0)
	high, _ := visit(last)
	for queue := []stretch{{0, last, low, high}}; len(queue) > 0; queue = queue[1:] {
		q := queue[0]
		if q.last-q.first < 2 || max(q.high-seen[q.first+1], seen[q.last]-q.low) <= distance {
			continue
		}
		middle := (q.first + q.last) / 2
		before, through := visit(middle)
		queue = append(queue, stretch{q.first, middle, q.low, before}, stretch{middle, q.last, through, q.high})
	}
	return distance
}

// tails returns the lower or upper tail of the rounded d just before and just after the recorded value x.
func (s *Sample) tails(d Distribution, x float64, upper bool) (before, after float64) {
	switch r := s.rounding; {
	case r.tick > 0:
		k := r.ticks(x)
		return r.tail(d, k-1, upper), r.tail(d, k, upper)
	case upper:
		after = d.Survival(x)
	default:
		after = d.CDF(x)
	}
	return after, after
}

// AndersonDarling returns A² = -n - Σ [(2i-1)·ln u_i + (2n+1-2i)·ln(1-u_i)] / n, where u_i is the CDF of d at the i-th
// smallest value. It weighs the tails more than [Sample.KS] does. Rounded values that are equal are spread evenly over
// the probability of their value. A² is +Inf if a value lies where d has no probability beyond it.
func (s *Sample) AndersonDarling(d Distribution) float64 {
	n, rank, sum, upper := float64(s.n), 0.0, 0.0, false
	for i, x := range s.values {
		before, after := s.tails(d, x, upper)
		if !upper && after > 0.5 {
			upper = true
			before, after = s.tails(d, x, true)
		}
		for j := 0.5; j < s.counts[i]; j++ {
			tail := before + (after-before)*j/s.counts[i]
			logBelow, logAbove := math.Log(tail), math.Log1p(-tail)
			if tail == 0 {
				logBelow = logFarTail(d, x)
			}
			if tail == 1 { // a first value in the far upper tail, or the reverse
				logAbove = logFarTail(d, x)
			}
			if upper {
				logBelow, logAbove = logAbove, logBelow
			}
			rank++
			sum -= 1 + ((2*rank-1)*logBelow+(2*n+1-2*rank)*logAbove)/n
		}
	}
	return sum
}

// logFarTail returns the logarithm of a tail beyond x that is too small for a float64. So far out the density falls
// almost exponentially, and the tail is the density over the slope of its logarithm.
func logFarTail(d Distribution, x float64) float64 {
	here, step := d.LogDensity(x), 1e-6*x
	tail := here - math.Log(math.Abs(here-d.LogDensity(x-step))/step)
	if math.IsNaN(tail) {
		return math.Inf(-1)
	}
	return tail
}
