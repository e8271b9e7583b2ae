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

// jump takes, at once, the quiet passes that are due before the limit, and reports whether there were any. It starts
// with a pass due; under asynchronous scheduling, one batch is in flight then. It ends the same way, or else, if the
// limit falls within a quiet step, with that step under way.
func (r *Replica) jump(limit float64) bool {
	if r.observer.Step != nil || r.async != (r.composed > r.applied) {
		return false
	}
	if r.observer.FirstToken != nil && r.async && len(r.batch(r.composed).firsts) > 0 {
		return false // the call may submit a request, which the next pass must see
	}
	quiet, steps := r.quietSteps()
	if quiet == 0 {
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
	// Of k batches composed, some end within the jump, after the one that is in flight now.
	lag := r.composed - r.applied
	span := r.tick(limit) - r.lastEnd
	if span < 0 {
		return false
	}
	ended := steps.within(span, quiet-lag)
	k, now := ended+lag, r.lastEnd+steps.sum(ended)
	at := r.moment(now)
	if k == 0 || at > limit {
		return false
	}

	c := &r.cruise
	n := int64(c.len())
	if lag > 0 {
		r.allocateOnce()
		b := r.batch(r.composed)
		r.apply(b, r.moment(b.end))
	}
	r.allocateAlong(steps, ended)
	if k < quiet && at < limit {
		r.allocateOnce()
		k, r.state = k+1, executing
	}
	for _, g := range c.groups {
		if g.gaps != nil {
			g.gaps.AddSeries(steps.first, steps.growth, k, int64(g.count))
		}
	}
	c.context += k * n
	r.cover(int(n), int(n), c.context)
	r.sway(k)
	if r.waiting.len() > 0 && r.running.len < r.maxSeqs {
		r.counters.PrefixQueries += k * r.refusal.queries
		r.counters.PrefixHits += k * r.refusal.hits
	}
	r.counters.OutputTokens += ended * n
	for j := ended + 1; j <= k; j++ { // those left in flight
		b := r.batch(r.composed + j)
		b.end, b.tokens, b.firsts, b.finishers = r.lastEnd+steps.sum(j), int(n), b.firsts[:0], b.finishers[:0]
	}
	r.composed, r.applied, r.overlapped = r.composed+k, r.applied+ended, lag > 0
	r.lastEnd += steps.sum(k)
	r.now, r.at, r.mark = now, at, now
	return true
}
