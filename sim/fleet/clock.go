package fleet

import "math"

var (
	never  = math.Inf(1)
	notYet = math.NaN()
)

func justAfter(t float64) float64 { return math.Nextafter(t, never) }

// A clock strikes at the multiples of its period. With a period of 0 it never does.
type clock struct{ period, next float64 }

// newClock returns a clock that first strikes after a moment.
func newClock(period, after float64) clock {
	c := clock{period, never}
	if period > 0 {
		c.pass(after)
	}
	return c
}

func (c *clock) pass(now float64) {
	n := math.Floor(now/c.period) + 1
	if n*c.period <= now { // the division rounded down
		n++
	}
	c.next = max(n*c.period, justAfter(now))
}

// strikes reports whether the clock is due, and if so moves it on.
func (c *clock) strikes(now float64) bool {
	if c.next > now {
		return false
	}
	c.pass(now)
	return true
}

// skipTo leaves out the strikes that a later one, by that moment, would supersede.
func (c *clock) skipTo(at float64) {
	if c.next < at-2*c.period {
		c.pass(at - 2*c.period)
	}
}
