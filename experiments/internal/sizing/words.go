package sizing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"harness/experiments/internal/capacity"
	"harness/experiments/internal/present"
	"harness/experiments/report"
	"harness/stats"
)

// edge returns the point that passes, or else the easiest one tried.
func (f *capacityFinding) edge() *capacity.Point { return cmp.Or(f.Pass, f.Fail) }

// limitedBy names what is missed just beyond the edge, or is "" if nothing is.
func (f *capacityFinding) limitedBy() string {
	if f.Fail == nil {
		return ""
	}
	return f.Fail.Missed(capacity.Likely)
}

// answer returns what was sought: the rate, or the replicas.
func (f *capacityFinding) answer() stats.Interval {
	if f.search.Axis == capacity.Replicas {
		return f.replicas()
	}
	found := stats.Interval{Mean: math.NaN(), Low: 0, High: math.Inf(1)}
	if f.Pass != nil {
		found.Mean = f.Pass.Rate.Mean
	}
	if f.Sure.Pass != nil {
		found.Low = f.Sure.Pass.Rate.Low
	}
	if found.Low > found.Mean { // two searches for the same edge can end a step apart
		found.Low = found.Mean
	}
	switch {
	case f.Possible.Pass == nil:
		found.Low, found.High = math.NaN(), math.NaN()
	case f.Possible.Fail != nil && f.search.Axis == capacity.Clients: // throughput can fall as clients are added
		found.Low, found.High = min(found.Low, f.edge().Rate.Low), max(f.Possible.Pass.Rate.High, f.edge().Rate.High)
	case f.Possible.Fail != nil:
		found.High = f.Possible.Fail.Rate.High
	}
	return f.ifReplicated(found)
}

func (f *capacityFinding) clients() stats.Interval {
	at := func(p *capacity.Point, otherwise float64) float64 {
		if p == nil {
			return otherwise
		}
		return p.X
	}
	found := stats.Interval{Mean: at(f.Pass, math.NaN()), Low: at(f.Sure.Pass, 0), High: at(f.Possible.Pass, math.NaN())}
	switch {
	case f.Possible.Pass == nil:
		found.Low = math.NaN()
	case f.Possible.Fail == nil:
		found.High = math.Inf(1)
	}
	return f.ifReplicated(found)
}

func (f *capacityFinding) ifReplicated(found stats.Interval) stats.Interval {
	if f.edge().Values[0].N < 2 {
		found.Low, found.High = math.NaN(), math.NaN()
	}
	return found
}

// answer opens with the objective, and then tells of the only cell, or of the best.
func (p *capacityPlan) answer() []string {
	first := p.findings[0]
	lines := []string{"Objective: " + first.objective() + "."}
	if slices.ContainsFunc(p.findings, func(f *capacityFinding) bool { return f.objective() != first.objective() }) {
		lines = []string{"The objective differs between the cells."}
	}
	if len(p.findings) == 1 {
		return append(lines, first.sentence())
	}
	ranked := slices.DeleteFunc(slices.Clone(p.findings), func(f *capacityFinding) bool { return f.Pass == nil })
	if len(ranked) == 0 {
		return append(lines, "No cell meets it. In "+first.cell.Label+": "+first.sentence())
	}
	if p.rate > 0 {
		lines = append(lines, p.cheapest(ranked)...)
	} else {
		slices.SortStableFunc(ranked, func(a, b *capacityFinding) int { return cmp.Compare(b.answer().Mean, a.answer().Mean) })
		best := ranked[0]
		lines = append(lines, "Of the "+present.Count(len(p.findings), "cell")+", "+best.cell.Label+" carries the most. "+best.sentence())
		if len(ranked) > 1 && ranked[1].answer().High >= best.answer().Low {
			lines = append(lines, "Its interval overlaps that of "+ranked[1].cell.Label+".")
		}
	}
	if failing := len(p.findings) - len(ranked); failing > 0 {
		lines = append(lines, fmt.Sprintf("The objective is not met in %s.", present.Count(failing, "cell")))
	}
	return lines
}

func (f *capacityFinding) objective() string {
	var parts []string
	for _, limit := range f.search.Limits {
		if !limit.Implied {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s ≤ %g %s", limit.Name, limit.Max, limit.Unit)))
		}
	}
	return strings.Join(parts, ", ")
}

// sentence tells one finding.
func (f *capacityFinding) sentence() string {
	if f.fewBatches() {
		return f.finding() + " The runs are too short to rely on this; see the warning."
	}
	return f.finding()
}

func (f *capacityFinding) finding() string {
	rate := report.Format(f.edge().Rate.Mean) + " req/s"
	switch axis := f.search.Axis; {
	case axis == capacity.Replicas:
		return f.replicasSentence()
	case f.Pass == nil && axis == capacity.Clients:
		return "No number of clients meets the objective. Even with one, " + f.miss() + "."
	case f.Pass == nil:
		return "No rate meets the objective. Even at " + rate + ", the lowest tried, " + f.miss() + "."
	case f.Fail == nil && axis == capacity.Clients:
		return fmt.Sprintf("The objective is still met with %.0f clients, served at %s. More need longer runs: raise workload.requests, with lengths: empirical if the trace runs out.", f.Pass.X, rate)
	case f.Fail == nil:
		return "The objective is still met at " + rate + ", the highest rate tried, so its limits do not bound the rate."
	case axis == capacity.Clients:
		return fmt.Sprintf("The most clients that meet the objective are %.0f%s, served at %s. With more, %s.", f.Pass.X, f.bounds(f.clients()), rate, f.beyond())
	}
	return "The highest rate that meets the objective is " + rate + f.bounds(f.answer()) + ". Above it, " + f.beyond() + "."
}

func (f *capacityFinding) bounds(found stats.Interval) string {
	if math.IsNaN(found.Low) || found.Low == found.High {
		return ""
	}
	return fmt.Sprintf(" (%.4g%% interval %s to %s)", 100*(1-f.cell.Config.Alpha), report.Format(found.Low), report.Format(found.High))
}

// beyond says what goes wrong just past the edge.
func (f *capacityFinding) beyond() string {
	switch name := f.limitedBy(); {
	case name == capacity.Unstable:
		return "the backlog does not settle"
	case strings.HasPrefix(name, "drop_rate"):
		return "too many requests are lost (" + name + ")"
	default:
		return name + " exceeds its limit"
	}
}

// miss says by how much the failing point fails.
func (f *capacityFinding) miss() string {
	i := f.limitIndex(f.limitedBy())
	switch {
	case i < 0:
		return f.beyond()
	case math.IsNaN(f.Fail.Values[i].Value):
		return f.limitedBy() + " cannot be measured"
	}
	limit := f.search.Limits[i]
	return fmt.Sprintf("%s is %s against a limit of %g", limit.Name, present.WithUnit(f.Fail.Values[i].Value, limit.Unit), limit.Max)
}
