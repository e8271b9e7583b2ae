package sizing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"harness/experiments/internal/capacity"
	"harness/experiments/internal/present"
	"harness/experiments/report"
	"harness/stats"
)

// replicas returns the fewest replicas that pass. A cell that is judged as written has no interval.
func (f *capacityFinding) replicas() stats.Interval {
	of := func(p *capacity.Point, otherwise float64) float64 {
		if p == nil {
			return otherwise
		}
		return p.Bill().Replicas
	}
	found := present.WithoutBounds(of(f.Pass, math.NaN()))
	if f.Possible.Pass != nil && !f.search.AsWritten {
		found.Low, found.High = of(f.Possible.Pass, 0), of(f.Sure.Pass, math.Inf(1))
	}
	return f.ifReplicated(found)
}

func (p *capacityPlan) costColumns() (columns []report.Column) {
	if slices.ContainsFunc(p.findings, func(f *capacityFinding) bool { return f.cell.Config.Engine != nil }) {
		columns = append(columns,
			p.atEdge("gpus", func(at *capacity.Point) float64 { return at.Bill().GPUs }),
			p.atEdge("cost_per_hour", func(at *capacity.Point) float64 { return at.Bill().CostPerHour }))
	}
	return columns
}

// cheapest ranks the cells that pass by their cost, or else by what is known of all of them.
func (p *capacityPlan) cheapest(passing []*capacityFinding) []string {
	measures := []struct {
		claim string
		of    func(capacity.Bill) float64
	}{
		{"is the cheapest", func(b capacity.Bill) float64 { return b.CostPerHour }},
		{"needs the fewest GPUs", func(b capacity.Bill) float64 { return b.GPUs }},
		{"needs the fewest replicas or servers", func(b capacity.Bill) float64 { return b.Replicas }},
	}
	rank := 0
	price := func(at *capacity.Point) float64 { return measures[rank].of(at.Bill()) }
	for slices.ContainsFunc(passing, func(f *capacityFinding) bool { return math.IsNaN(price(f.Pass)) }) {
		rank++
	}
	slices.SortStableFunc(passing, func(a, b *capacityFinding) int { return cmp.Compare(price(a.Pass), price(b.Pass)) })
	best := passing[0]
	lines := []string{fmt.Sprintf("Of the %s, %s %s. %s", present.Count(len(p.findings), "cell"), best.cell.Label, measures[rank].claim, best.sentence())}
	for _, rival := range p.findings {
		if rival != best && rival.Possible.Pass != nil && !(price(rival.Possible.Pass) > price(cmp.Or(best.Sure.Pass, best.Pass))) {
			lines = append(lines, rival.cell.Label+" may do as well.")
			break
		}
	}
	if rank == 1 {
		lines = append(lines, "To rank the cells by cost, give every GPU its engine.latency.gpu.price_per_hour.")
	}
	return lines
}

func (f *capacityFinding) replicasSentence() string {
	noun, bill := "replica", f.edge().Bill()
	if f.cell.Config.Queue != nil {
		noun = "server"
	}
	size := report.Format(bill.Replicas) + " " + noun + "s"
	if bill.Replicas == 1 {
		size = "1 " + noun
	}
	if capacity.Scaled(f.cell) {
		size += " on average"
	}
	at := "At " + report.Format(f.edge().Rate.Mean) + " req/s "
	switch {
	case f.Pass == nil && f.search.AsWritten:
		return at + "the objective is missed with " + size + ": " + f.miss() + "."
	case f.Pass == nil:
		return at + "no number of " + noun + "s meets the objective. Even with " + size + ", " + f.miss() + "."
	}
	text := at + "the objective is met with " + size + f.bounds(f.replicas())
	if !math.IsNaN(bill.CostPerHour) {
		text += ", for " + report.Format(bill.CostPerHour) + " an hour"
	}
	if f.Fail != nil {
		text += ". With fewer, " + f.beyond()
	}
	return text + "."
}
