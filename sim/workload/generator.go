package workload

import (
	"math"
	"slices"

	"harness/sim"
	"harness/sim/settings"
	"harness/traces"
)

// A Generator makes workloads on one goroutine. It remembers what it drew for the current replication, so sources
// that differ only in rate, load or size draw nothing twice, and it reuses its memory.
type Generator struct {
	columns columns
	reels   []reel

	workload    sim.Workload
	fingerprint string // of the source that gave workload; "" if there is none
	streams     sim.Streams

	arrival                         []float64
	input, output, tenant, priority []int32
	prefixes                        traces.Prefixes
}

// NewGenerator returns a generator for one goroutine.
func NewGenerator() *Generator { return &Generator{} }

// Generate returns the workload of one run, which is valid until the next call and must not be changed.
func (g *Generator) Generate(src *Source, streams sim.Streams) (*sim.Workload, error) {
	if g.fingerprint == src.fingerprint && g.streams == streams {
		return &g.workload, nil
	}
	g.fingerprint = ""
	g.columns.call++
	g.workload = sim.Workload{Tenants: src.tenants, Concurrency: src.concurrency}
	lengthen(&g.reels, len(src.flows))
	reels := g.reels[:len(src.flows)]
	for k, f := range src.flows {
		if err := reels[k].start(f, src, streams, &g.columns); err != nil {
			return nil, err
		}
	}
	if len(reels) == 1 {
		g.playAlone(&reels[0], src)
	} else {
		g.merge(reels, src)
	}
	switch n := g.workload.Len(); {
	case n == 0:
		return nil, settings.Errorf("", "no request arrived in replication %d; lengthen the run or raise the rate", streams.Replication)
	case n > maxRequests:
		return nil, settings.Errorf("", "replication %d has more than %d requests; shorten the run or lower the rate", streams.Replication, maxRequests)
	}
	for k := range reels {
		if err := reels[k].describe(&g.columns, src.prompts); err != nil {
			return nil, err
		}
	}
	g.setLengths(reels, src)
	g.setLabels(reels, src)
	g.setPrefixes(reels, src)
	g.fingerprint, g.streams = src.fingerprint, streams
	return &g.workload, nil
}

// room returns a count that a run with the given expected count seldom exceeds.
func room(expected float64) int { return int(expected+4*math.Sqrt(expected)) + 16 }

// playAlone sets the arrivals of a workload with one flow.
func (g *Generator) playAlone(r *reel, src *Source) {
	r.sent = r.count(room(float64(src.requests)))
	epochs, p := r.epochs[:r.sent], &r.flow.arrivals.pace
	switch {
	case *p == pace{speed: 1} && r.window.origin == 0:
		g.workload.Arrival = epochs
		return
	case r.drawn != nil && r.sent > rememberedRequests: // a second copy would cost more than drawing again
		r.drawn.forget()
		g.workload.Arrival = epochs
	default:
		g.workload.Arrival = resize(&g.arrival, r.sent)
	}
	p.apply(g.workload.Arrival, epochs, r.window.origin)
}

// merge sets the arrivals and tenants of several flows. Tenants whose requests arrive together take turns.
func (g *Generator) merge(reels []reel, src *Source) {
	for k := range reels {
		reels[k].reach(room(reels[k].flow.expected))
		reels[k].next = reels[k].time(0)
	}
	most := min(src.total, maxRequests+1)
	size := min(room(float64(src.requests)), most)
	arrival, tenant := resize(&g.arrival, size)[:0], resize(&g.tenant, size)[:0]
	for len(arrival) < most {
		first := 0
		for k := 1; k < len(reels); k++ {
			if a, b := &reels[k], &reels[first]; a.next < b.next || a.next == b.next && a.sent < b.sent {
				first = k
			}
		}
		r := &reels[first]
		if math.IsInf(r.next, 1) {
			break
		}
		arrival, tenant = append(arrival, r.next), append(tenant, int32(first))
		r.sent++
		if t := r.time(r.sent); t > r.next { // rounding may not undo the order
			r.next = t
		}
	}
	g.arrival, g.tenant = arrival, tenant
	g.workload.Arrival, g.workload.Tenant = arrival, tenant
}

// each calls visit for every request, with its reel and its place there.
func (g *Generator) each(reels []reel, visit func(id int, r *reel, i int)) {
	var placed [maxTenants]int
	for id := range g.workload.Len() {
		var k int32
		if len(reels) > 1 {
			k = g.tenant[id]
		}
		visit(id, &reels[k], placed[k])
		placed[k]++
	}
}

func (g *Generator) setLengths(reels []reel, src *Source) {
	w := &g.workload
	if len(reels) == 1 {
		w.Input, w.Output = reels[0].input, reels[0].output
		return
	}
	w.Output = resize(&g.output, w.Len())
	if src.prompts {
		w.Input = resize(&g.input, w.Len())
	}
	g.each(reels, func(id int, r *reel, i int) {
		w.Output[id] = r.output[i]
		if src.prompts {
			w.Input[id] = r.input[i]
		}
	})
}

// setLabels sets the priorities, and the tenants that come from a trace.
func (g *Generator) setLabels(reels []reel, src *Source) {
	w := &g.workload
	if src.rowTenants != nil && len(src.tenants) > 1 {
		w.Tenant = resize(&g.tenant, w.Len())
		labels := reels[0].flow.trace.Tenant.Codes
		for i := range w.Tenant {
			w.Tenant[i] = src.rowTenants[labels[reels[0].row(i)]]
		}
	}
	if slices.ContainsFunc(src.flows, (*flow).hasPriority) {
		w.Priority = resize(&g.priority, w.Len())
		g.each(reels, func(id int, r *reel, i int) { w.Priority[id] = r.priority(i) })
	}
}

func (g *Generator) setPrefixes(reels []reel, src *Source) {
	if src.blockTokens == 0 {
		return
	}
	w := &g.workload
	if r := &reels[0]; len(reels) == 1 && r.flow.prefix.replayed && r.rows == nil {
		all := r.flow.trace.Prefixes
		w.Prefixes = traces.Prefixes{IDs: all.IDs, Offsets: all.Offsets[r.window.from:][:r.sent+1], BlockTokens: src.blockTokens}
		return
	}
	for k := range reels {
		if r := &reels[k]; r.rows != nil && r.flow.prefix.replayed {
			lengthen(&r.uses, r.flow.trace.Len())
		}
	}
	p := &g.prefixes
	p.IDs, p.BlockTokens = resize(&p.IDs, room(src.prefixIDs))[:0], src.blockTokens
	resize(&p.Offsets, w.Len()+1)[0] = 0
	g.each(reels, func(id int, r *reel, i int) {
		p.IDs = r.appendIDs(p.IDs, i)
		p.Offsets[id+1] = len(p.IDs)
	})
	for k := range reels {
		if r := &reels[k]; r.flow.prefix.replayed {
			for _, row := range r.rows {
				r.uses[row] = 0
			}
		}
	}
	w.Prefixes = *p
}
