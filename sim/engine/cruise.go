package engine

import (
	"slices"

	"harness/sim/engine/internal/sketch"
)

// A cruise is the running requests that emitted a token in the latest batch and have more to go. As long as budget
// and memory last, each gets one token in every batch, so a step needs only their sums.
type cruise struct {
	last    heap  // by the batch of the last token
	context int64 // computed tokens
	due     []int // they take due[b mod period] blocks in batch b+1
	phase   int   // batches composed, mod period
	groups  []group
}

// A group counts the cruising requests whose token gaps are recorded together.
type group struct {
	tenant int
	warmup bool
	count  int
	gaps   *sketch.Sketch // where; nil for nowhere
}

func (c *cruise) len() int { return len(c.last) }

// turn moves on to the phase of the next batch.
func (c *cruise) turn() {
	if c.phase++; c.phase == len(c.due) {
		c.phase = 0
	}
}

// count adds to the group of a request. Only groups with members are kept.
func (r *Replica) count(s *sequence, change int) {
	c := &r.cruise
	for i := range c.groups {
		if g := &c.groups[i]; g.tenant == s.Tenant && g.warmup == s.Warmup {
			if g.count += change; g.count == 0 {
				*g = c.groups[len(c.groups)-1]
				c.groups = c.groups[:len(c.groups)-1]
			}
			return
		}
	}
	c.groups = append(c.groups, group{s.Tenant, s.Warmup, change, r.tally.gaps(s)})
}

// join adds a request that emits a token in the batch just composed.
func (r *Replica) join(s *sequence) {
	c := &r.cruise
	s.place, s.due = cruising, c.phase+s.blocks*r.blockSize-s.computed
	if s.due >= r.period {
		s.due -= r.period
	}
	c.due[s.due] += 1 + r.spareBlocks
	c.context += int64(s.computed)
	r.count(s, 1)
	c.last.push(float64(r.composed+int64(s.Input+s.Output-s.known)), s)
}

// leave takes a request out of the cruise, with its counts up to date.
func (r *Replica) leave(s *sequence) {
	c := &r.cruise
	r.catchUp(s)
	c.due[s.due] -= 1 + r.spareBlocks
	c.context -= int64(s.computed)
	r.count(s, -1)
	c.last.remove(s)
}

// catchUp credits a cruising request with the batches since it joined.
func (r *Replica) catchUp(s *sequence) {
	tokens := int(r.composed - s.lastBatch)
	if tokens == 0 {
		return
	}
	s.known, s.computed = s.known+tokens, s.computed+tokens
	allocations := int(uint32(s.computed-s.blocks*r.blockSize+r.period-1) / uint32(r.period))
	s.blocks, s.keyed = s.blocks+allocations*(1+r.spareBlocks), s.computed
	if r.overlapped {
		s.keyed-- // the token that it ran was still a placeholder
	}
	s.lastBatch, s.lastToken = r.composed, r.lastEnd
}

// disband makes every cruising request active, for a pass that may not serve them all alike.
func (r *Replica) disband() {
	c := &r.cruise
	if c.len() == 0 {
		return
	}
	r.active = r.active[:0]
	for s := r.running.head; s != nil; s = s.next {
		if s.place == cruising {
			r.catchUp(s)
			s.place, c.due[s.due] = active, 0
		}
		if s.place == active {
			r.active = append(r.active, s)
		}
	}
	c.last, c.context, c.groups = c.last[:0], 0, c.groups[:0]
}

// stop takes a request off the running list. It keeps its blocks.
func (r *Replica) stop(s *sequence) {
	switch s.place {
	case cruising:
		r.leave(s)
	case active:
		r.active = without(r.active, s)
	}
	r.running.remove(s)
	s.place = nowhere
}

func without(all []*sequence, s *sequence) []*sequence {
	for i := len(all) - 1; i >= 0; i-- {
		if all[i] == s {
			return slices.Delete(all, i, i+1)
		}
	}
	return all
}
