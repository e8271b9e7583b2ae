package engine

import "math"

// areas are what one replica adds to a [Tally]: integrals over ticks, and the swing of its running count.
type areas struct {
	engine                *Engine
	busy, running, blocks wide
	swing                 int64
	lastSample            int     // the running count at the latest sample; -1 before the first
	nextSample            float64 // seconds
	tokens, sequences     int     // the largest step, by each measure
	context               int64
	prompt                int
}

// A meter is a replica's place in the measured window.
type meter struct {
	tally     *Tally
	areas     *areas
	measuring bool  // the window has opened
	mark      int64 // the tick up to which the areas are summed
}

func (t *Tally) meter(e *Engine) meter {
	a := &areas{engine: e, lastSample: -1, nextSample: math.Inf(-1)}
	t.replicas = append(t.replicas, a)
	return meter{tally: t, areas: a}
}

// integrate sums the areas up to a tick. It is called before the state changes, and only while a batch is in flight.
func (r *Replica) integrate(to int64) {
	from := r.mark
	r.mark = to
	if !r.measuring {
		if r.moment(to) <= r.tally.from {
			return
		}
		if r.measuring = true; r.tally.from > r.epoch {
			from = min(max(from, r.tick(r.tally.from)), to)
		}
	}
	a := r.areas
	a.busy.add(to-from, 1)
	a.running.add(to-from, int64(r.running.len))
	a.blocks.add(to-from, int64(r.blocks-r.pool.Free()))
}

// sampleRunning is called before the running count may change. It takes the samples, one a second from the opening
// of the window, that fall before that moment; they are all equal, so only the first can add to the swing.
func (r *Replica) sampleRunning(at float64) {
	if at > r.areas.nextSample {
		r.takeSample(at)
	}
}

func (r *Replica) takeSample(at float64) {
	a, from, n := r.areas, r.tally.from, r.running.len
	if at <= from {
		return
	}
	if a.lastSample >= 0 {
		a.swing += int64(max(n-a.lastSample, a.lastSample-n))
	}
	a.lastSample, a.nextSample = n, from+math.Ceil(at-from)
}

// cover notes the size of a step, for comparison with what the step times were calibrated on.
func (r *Replica) cover(tokens, sequences int, context int64) {
	a := r.areas
	a.tokens, a.sequences, a.context = max(a.tokens, tokens), max(a.sequences, sequences), max(a.context, context)
}
