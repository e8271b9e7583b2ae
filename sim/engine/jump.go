package engine

import "math"

// These bound one jump, so that its sums fit in 64 bits.
const (
	longestJump = 1 << 12 // steps
	longestTerm = 1 << 45 // ticks: 128 s
)

// A series is the lengths of consecutive steps of the cruise, in ticks: first, first+growth, first+2·growth, ...
type series struct{ first, growth int64 }

// sum returns the length of the first k steps.
func (s series) sum(k int64) int64 { return k*s.first + k*(k-1)/2*s.growth }

// within returns the most steps, up to k, that last no longer than span.
func (s series) within(span, k int64) int64 {
	if s.sum(k) <= span {
		return k
	}
	if span < s.first {
		return 0
	}
	// The positive root of growth/2·k² + b·k = span, in the form that stays accurate when growth is small.
	t, g := float64(span), float64(s.growth)
	b := float64(s.first) - g/2
	k = min(k, int64(2*t/(b+math.Sqrt(b*b+2*g*t))))
	for s.sum(k) > span {
		k--
	}
	return k
}

// summable reports whether the clock can count the longest jump along a series.
func (r *Replica) summable(s series) bool {
	return s.first <= longestTerm && s.growth <= longestTerm/longestJump && r.lastEnd <= longestBusy
}

// quietSteps returns how many of the next passes, arrivals aside, would do nothing but give each cruising request a
// token that is not its last, and the lengths of those steps.
func (r *Replica) quietSteps() (k int64, steps series) {
	c := &r.cruise
	n := c.len()
	if n == 0 || n != r.running.len || r.waiting.len() > 0 && n < r.maxSeqs && !r.refusal.lasts {
		return 0, steps
	}
	for b := r.applied + 1; b <= r.composed; b++ {
		if len(r.batch(b).finishers) > 0 { // preempted with the last token in flight
			return 0, steps
		}
	}
	k = min(int64(c.last[0].key)-r.composed-1, longestJump)
	steps = series{r.timer.ticks(n, 0, c.context+int64(n), 0), r.timer.context * int64(n)}
	if !r.summable(steps) {
		return 0, steps
	}
	// Each request takes one block and its spares in every period.
	if free, size := r.pool.Free(), r.period; int64(free)*int64(r.blockSize) < (k+int64(size))*int64(n) {
		demand := n * (1 + r.spareBlocks)
		fit, left := free/demand*size, free%demand
		for phase := c.phase; c.due[phase] <= left; fit++ {
			left -= c.due[phase]
			if phase++; phase == size {
				phase = 0
			}
		}
		k = min(k, int64(fit))
	}
	return k, steps
}

// jump takes, at once, the quiet steps that end by the limit, and reports whether there were any. It starts and ends
// with a pass due; under asynchronous scheduling, one batch is in flight at both moments.
func (r *Replica) jump(limit float64) bool {
	if r.observer.Step != nil || r.async != (r.composed > r.applied) {
		return false
	}
	k, steps := r.quietSteps()
	if k == 0 {
		return false
	}
	if s := r.incoming.head; s != nil && s.Arrival+r.intake < limit {
		limit = s.Arrival + r.intake
	}
	if !r.measuring && r.tally.from < limit {
		limit = r.tally.from
	}
	if r.tally.to < limit && !r.areas.closed {
		limit = r.tally.to
	}
	// Of k batches composed, k-lag end within the jump, after the one that is in flight now.
	lag := r.composed - r.applied
	span := r.tick(limit) - r.lastEnd
	if span < 0 {
		return false
	}
	k = steps.within(span, k-lag) + lag
	now := r.lastEnd + steps.sum(k-lag)
	at := r.moment(now)
	if k == 0 || at > limit {
		return false
	}

	c := &r.cruise
	n := int64(c.len())
	if lag > 0 {
		r.pool.Take(c.due[c.phase])
		if c.phase++; c.phase == r.period {
			c.phase = 0
		}
		b := r.batch(r.composed)
		r.apply(b, r.moment(b.end))
	}
	r.allocateAlong(steps, k-lag)
	r.tally.cruised(c.groups, steps.first, steps.growth, k)
	c.context += k * n
	r.cover(int(n), int(n), c.context)
	r.sway(k)
	if r.waiting.len() > 0 && r.running.len < r.maxSeqs {
		r.counters.PrefixQueries += k * r.refusal.queries
		r.counters.PrefixHits += k * r.refusal.hits
	}
	r.counters.OutputTokens += (k - lag) * n
	r.composed, r.applied, r.overlapped = r.composed+k, r.applied+k-lag, lag > 0
	r.lastEnd += steps.sum(k)
	r.now, r.at, r.mark = now, at, now
	b := r.batch(r.composed)
	b.end, b.tokens, b.firsts, b.finishers = r.lastEnd, int(n), b.firsts[:0], b.finishers[:0]
	return true
}

// allocateAlong takes the cruise's blocks for k passes, each followed by one step of the series, and adds those steps
// to the integrals. With u(j) blocks in use during step j, the area is first·Σu(j) + growth·Σj·u(j).
func (r *Replica) allocateAlong(steps series, k int64) {
	c := &r.cruise
	n, size := int64(c.len()*(1+r.spareBlocks)), int64(r.period)
	before := int64(r.blocks - r.pool.Free())
	used, phase := before, c.phase
	var plain, weighted int64
	due := c.due
	walk := func(from, to int64) {
		for j := from; j < to; j++ {
			used += int64(due[phase])
			plain, weighted = plain+used, weighted+j*used
			phase++
			phase &= (phase - len(due)) >> 63 // wraps to 0 without a branch that would be mispredicted
		}
	}
	if k < 2*size {
		walk(0, k)
	} else {
		// u(j+size) = u(j) + n, so the sums of one period give those of m.
		walk(0, size)
		m := k / size
		m1, m2 := m*(m-1)/2, m*(m-1)*(2*m-1)/6
		weighted = m*weighted + m1*(size*plain+n*size*(size-1)/2) + m2*n*size*size
		plain, used = m*plain+m1*n*size, before+m*n
		walk(m*size, k)
	}
	c.phase = phase
	r.pool.Take(int(used - before))
	if r.measuring {
		a := r.areas
		a.busy.add(steps.sum(k), 1)
		a.running.add(steps.sum(k), int64(c.len()))
		a.blocks.add(steps.first, plain)
		a.blocks.add(steps.growth, weighted)
	}
}
