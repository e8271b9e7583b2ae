package workload

import (
	"fmt"
	"math"

	"harness/sim"
	"harness/sim/settings"
)

// A reel is one flow as it is played in one run.
type reel struct {
	flow    *flow
	streams sim.Streams
	window  window
	limit   int

	drawn  *column   // nil for a replay
	epochs []float64 // those known so far
	stage  int       // of the schedule, where the last time fell

	sent int     // requests in the run
	next float64 // the time of request sent, while tenants are merged

	rows          []int32 // the row of each request, for a resample
	lengthRows    []int32 // the row that gives its lengths, if those are drawn
	input, output []int32
	groups        []int32 // its shared opening

	reelMemory
}

// reelMemory is reused from run to run.
type reelMemory struct {
	gathered [2][]int32
	uses     []int32 // how often each row of the trace has been drawn; all 0 between runs
}

func (r *reel) start(f *flow, src *Source, streams sim.Streams, cs *columns) error {
	*r = reel{flow: f, streams: streams, limit: min(f.limit, src.total, maxRequests+1), reelMemory: r.reelMemory}
	if f.windows != nil {
		if streams.Replication < 0 || streams.Replication >= len(f.windows) {
			return fmt.Errorf("replication %d has no window of the replayed trace, which was cut into %d", streams.Replication, len(f.windows))
		}
		r.window = f.windows[streams.Replication]
	}
	if f.arrivals.clock == nil {
		r.epochs = f.trace.Arrival[r.window.from:r.window.to]
		r.limit = min(r.limit, len(r.epochs))
		return nil
	}
	r.drawn = r.open(cs, f.arrivals.key, "arrivals", f.arrivals.random)
	r.epochs = r.drawn.epochs
	return nil
}

// open returns the flow's column for a purpose. One that is not random serves every replication.
func (r *reel) open(cs *columns, law, purpose string, random bool) *column {
	key := columnKey{law: law, purpose: purpose, tenant: r.flow.name}
	if random {
		key.streams = r.streams
	}
	return cs.open(key)
}

// reach draws until n epochs are known, or all that the flow has.
func (r *reel) reach(n int) {
	if n = min(n, r.limit); n > len(r.epochs) {
		r.flow.arrivals.clock.extend(r.drawn, n)
		r.epochs = r.drawn.epochs
	}
}

// time returns when request i arrives, or +Inf if the flow ends before it.
func (r *reel) time(i int) float64 {
	if i >= r.limit {
		return math.Inf(1)
	}
	if i >= len(r.epochs) {
		r.reach(i + i/16 + 64)
	}
	if t := r.flow.arrivals.pace.at(i, r.epochs[i]-r.window.origin, &r.stage); t < r.flow.until {
		return t
	}
	return math.Inf(1)
}

// count returns how many requests the flow sends on its own, given a guess.
func (r *reel) count(guess int) int {
	lo, hi := 0, min(guess, r.limit)
	for r.reach(hi + 1); !math.IsInf(r.time(hi), 1); {
		lo, hi = hi+1, min(hi+hi/16+64, r.limit)
	}
	for lo < hi {
		if mid := (lo + hi) / 2; math.IsInf(r.time(mid), 1) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	return lo
}

// row returns the row of the trace whose labels request i carries.
func (r *reel) row(i int) int {
	switch {
	case r.rows != nil:
		return int(r.rows[i])
	case r.flow.windows == nil:
		return int(r.lengthRows[i])
	}
	return r.window.from + i
}

func (r *reel) priority(i int) int32 {
	switch f := r.flow; {
	case f.priority != nil:
		return int32(*f.priority)
	case f.hasPriority():
		return f.trace.Priority[r.row(i)]
	}
	return 0
}

func (f *flow) hasPriority() bool { return f.priority != nil || f.hasRows() && f.trace.Priority != nil }

// describe finds the lengths and openings of the requests sent.
func (r *reel) describe(cs *columns, prompts bool) error {
	f, l := r.flow, &r.flow.lengths
	if f.windows != nil && r.sent > r.window.to-r.window.from {
		return settings.Errorf("", "replication %d has %d arrivals, but only %d lengths of the trace to replay; use lengths: empirical, or a shorter run",
			r.streams.Replication, r.sent, r.window.to-r.window.from)
	}
	if f.arrivals.process == "resample" {
		r.rows = r.drawn.ints[:r.sent]
	}
	if l.rows == "empirical" {
		c := r.open(cs, l.rowsKey, "lengths", true)
		fresh := lengthen(&c.ints, r.sent)
		for i := range fresh {
			fresh[i] = l.order[c.stream.Index(len(l.order))]
		}
		r.lengthRows = c.ints[:r.sent]
	}
	r.output = r.tokens(cs, &l.output, "output", &r.gathered[0])
	if !prompts {
		return nil
	}
	r.input = r.tokens(cs, &l.input, "input", &r.gathered[1])
	if p := &f.prefix; p.groups != nil {
		c := r.open(cs, p.key, "prefix", p.random())
		fresh := lengthen(&c.ints, r.sent)
		for i := range fresh {
			fresh[i] = int32(p.groups.At(c.stream.Uniform()))
		}
		r.groups = c.ints[:r.sent]
	}
	return nil
}

func (r *reel) tokens(cs *columns, t *tokens, purpose string, memory *[]int32) []int32 {
	if t.law != nil {
		c := r.open(cs, t.key, purpose, t.random())
		fresh := lengthen(&c.ints, r.sent)
		for i := range fresh {
			fresh[i] = t.law.At(c.stream.Uniform())
		}
		return c.ints[:r.sent]
	}
	rows := r.rows
	if r.flow.lengths.rows == "empirical" {
		rows = r.lengthRows
	} else if r.flow.windows != nil {
		return t.byRow[r.window.from:][:r.sent]
	}
	column := resize(memory, r.sent)
	for i, row := range rows {
		column[i] = t.byRow[row]
	}
	return column
}
