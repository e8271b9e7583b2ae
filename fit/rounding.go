package fit

import "math"

// wideTicks is the value, in ticks, below which the exact form of the rounding matters. Above it, the density at a
// value gives the value's probability to a relative (slope of the log density, per tick)² / 12, commonly 1e-4.
const wideTicks = 32

// rounding says how a continuous X became a whole number K of ticks. The zero value means no rounding.
type rounding struct {
	tick float64
	// With clock, X is the gap between two readings of a clock: K = floor(X/tick + U), where U, the phase of the first
	// event within its tick, is uniform. So E[K]·tick = E[X]. Otherwise K is X/tick rounded, and at least `least`.
	clock bool
	least float64
}

// tail returns P(K > k) if upper, else P(K ≤ k).
func (r rounding) tail(d Distribution, k float64, upper bool) float64 {
	at, sign := d.CDF, -1.0
	if upper {
		at, sign = d.Survival, 1
	}
	if k < r.least {
		return at(0)
	}
	if l, ok := d.(law); ok && r.clock && k < wideTicks {
		// The mean of the tail over one tick, integrated by parts.
		a, b := k*r.tick, (k+1)*r.tick
		return max(0, min((b*at(b)-a*at(a)+sign*l.partialMean(a, b))/r.tick, 1))
	}
	return at((k + 0.5) * r.tick)
}

// ticks returns K for a recorded value.
func (r rounding) ticks(x float64) float64 { return math.Round(x / r.tick) }

// span returns the range of X that can give the recorded value x.
func (r rounding) span(x float64) (lo, hi float64) {
	k, half := r.ticks(x), r.tick/2
	if r.clock && k < wideTicks {
		half = r.tick
	}
	if k <= r.least {
		return 0, x + half
	}
	return x - half, x + half
}
