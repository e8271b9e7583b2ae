package sizing

import (
	"fmt"
	"math"
	"slices"

	"harness/experiments/internal/capacity"
	"harness/experiments/internal/design"
	"harness/experiments/internal/present"
	"harness/sim"
	"harness/stats"
)

// An autoscaler needs a few rounds of scraping, deciding and starting replicas.
const scalingSeconds = 600

// warnings lists the doubts about a finding: those about the runs at its edge, and those about the search.
func (f *capacityFinding) warnings() (warnings []stats.Warning) {
	warn := func(code, detail, remedy string) {
		warnings = present.AddNew(warnings, stats.Warning{Code: code, Detail: detail, Remedy: remedy})
	}
	edge := f.edge()
	var metrics []sim.Metric
	for i, limit := range f.search.Limits {
		metrics = append(metrics, limit.Metric)
		if math.IsNaN(edge.Values[i].Value) {
			warn("unmeasured-limit", "no run could measure "+limit.Name+", so its limit counts as missed", "check that such requests arrive and finish, or remove the limit")
		}
	}
	for _, doubt := range design.DoubtsAbout(edge.Cell, edge.Sample, metrics) {
		warnings = present.AddNew(warnings, doubt.Warning)
	}
	if capacity.Scaled(f.cell) && float64(edge.Cell.Source.Requests())/edge.Rate.Mean < scalingSeconds {
		warn("short-for-autoscaler", "a run lasts under ten minutes, too short for the autoscaler to settle, so the answer depends on the replicas that it starts with",
			"give workload.duration_s in place of requests, and make it 1800 or more")
	}
	if f.Pass == nil {
		return warnings
	}
	f.doubtSaturation(warn)
	runs := edge.Sample.Len()
	switch {
	case f.cell.Repeats():
		warn("deterministic", "nothing in the cell is random, so it was run once and has no interval", "use --poisson or other random arrivals, which give one")
	case runs == 1 && f.cell.Source.Windows() > 0:
		warn("one-run", "a single replay has no interval", "use --poisson, or a longer trace with more replications")
	case edge.Values[0].N < 2:
		warn("one-run", "one observation gives no interval", "raise replications")
	case !f.precise():
		warn("imprecise", "the interval is still wider than replications.precision", "raise replications.max or workload.requests")
	}
	if f.search.Axis == capacity.Replicas && f.Sure.Pass != f.Pass {
		warn("marginal", "the means are within the limits, but not beyond doubt", "raise replications, or plan for more replicas")
	}
	if f.search.Axis != capacity.Clients && edge.Cell.Source.Windows() > 1 && edge.RunsMet() < runs {
		warn("uneven-windows", "the limits hold on average over the trace's windows, but some windows miss them, and none inherits the backlog of the one before",
			"see runs_met; to plan for the peak, filter the trace to its busiest part, or replay it whole with replications: 1")
	}
	if slices.ContainsFunc(f.Curve, f.contradicts) {
		warn("not-monotone", "the objective is met and missed by turns along the curve, so there is more than one edge", "read the figure before you rely on this one")
	}
	return warnings
}

// contradicts reports whether a point is beyond doubt on the wrong side of the edge.
func (f *capacityFinding) contradicts(p *capacity.Point) bool {
	if easier := (p.X < f.Pass.X) != (f.search.Axis == capacity.Replicas); easier || p == f.Pass {
		return !p.Meets(capacity.Possibly)
	}
	return p.Meets(capacity.Surely)
}

// A run whose backlog would spend this share of its time draining holds only a few batches.
const longDrain = 0.3

func (f *capacityFinding) fewBatches() bool {
	return f.Pass != nil && f.Pass.Saturation != nil && f.Pass.Saturation.RunDrain > longDrain
}

func (f *capacityFinding) doubtSaturation(warn func(code, detail, remedy string)) {
	c, needed := f.Pass.Cell, f.Pass.SettlingRequests()
	switch {
	case f.fewBatches() && c.Source.Windows() > 0:
		warn("short-runs", "each replay holds only a few batches of requests, so the system never fills and the answer cannot be trusted",
			"use --poisson, a longer trace or fewer replications")
	case f.fewBatches():
		warn("short-runs", "a run holds only a few batches of requests, so latencies are understated", "raise workload.requests")
	}
	switch {
	case f.limitedBy() == capacity.Unstable && f.search.Axis == capacity.Load:
		warn("at-saturation", "the system saturates before runs of this length reach any limit, so this rate leaves no headroom and its latencies have not settled",
			"plan for less, tighten the limits, or raise workload.requests")
	case !c.System.Traits().Bounded && 2*float64(c.Source.Requests()) < needed:
		needed = math.Pow(10, math.Ceil(math.Log10(needed))) // round, so that the warnings of cells merge
		warn("near-saturation", "the load is so near saturation that the runs may end before the backlog settles, which would flatter the system",
			fmt.Sprintf("check the answer with workload.requests: %.0f", min(needed, 1e6)))
	}
}
