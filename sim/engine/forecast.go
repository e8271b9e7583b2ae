package engine

// fewPending is the most requests, not yet decoding, that NextEnd looks through.
const fewPending = 8

// NextEnd is like [Replica.NextEvent], but promises only that no request ends before the time that it returns. That
// is often later, so a caller that counts requests in flight has to advance the replica less often.
func (r *Replica) NextEnd() float64 {
	if r.err != nil {
		return r.NextEvent()
	}
	for n := r.applied + 1; n <= r.composed; n++ {
		if b := r.batch(n); len(b.finishers) > 0 {
			return r.moment(b.end)
		}
	}
	// If every step includes the whole cruise, it lasts at least as long as it would for the cruise alone. That holds
	// unless prefills stall the decodes or take their budget, or memory runs out.
	c := &r.cruise
	n, pending := c.len(), r.incoming.len+len(r.active)
	if n == 0 || r.waiting.len() > 0 || pending > fewPending || pending > 0 && (r.v0 || r.threshold < r.maxTokens) {
		return r.NextEvent()
	}
	k, tokens := min(int64(c.last[0].key)-r.composed, longestJump), int64(0)
	allow := func(s *sequence) {
		k, tokens = min(k, int64(s.Input+s.Output-s.known)), tokens+int64(s.Input+s.Output+r.period)
	}
	for s := r.incoming.head; s != nil; s = s.next {
		allow(s)
	}
	for _, s := range r.active {
		allow(s)
	}
	steps := series{r.timer.ticks(n, 0, c.context+int64(n), 0), r.timer.context * int64(n)}
	if tokens+(k+int64(r.period))*int64(n) > int64(r.pool.Free())*int64(r.blockSize) || !r.summable(steps) {
		return r.NextEvent()
	}
	if end := r.moment(r.lastEnd + steps.sum(k)); end > r.at {
		return end
	}
	return justAfter(r.at)
}
