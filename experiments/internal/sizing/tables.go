package sizing

import (
	"fmt"
	"math"
	"slices"

	"harness/experiments/internal/capacity"
	"harness/experiments/internal/design"
	"harness/experiments/internal/present"
	"harness/experiments/report"
	"harness/experiments/study"
	"harness/stats"
)

// atEdge is a column about the point that passes, and is empty where none does.
func (p *capacityPlan) atEdge(name string, of func(*capacity.Point) float64) report.Column {
	return p.findings.Number(name, func(f *capacityFinding) float64 {
		if f.Pass == nil {
			return math.NaN()
		}
		return of(f.Pass)
	})
}

// limitNames lists the limited metrics of all cells, the written ones first.
func (p *capacityPlan) limitNames() (names []string) {
	for _, implied := range []bool{false, true} {
		for _, f := range p.findings {
			for _, limit := range f.search.Limits {
				if limit.Implied == implied {
					names = present.AddNew(names, limit.Name)
				}
			}
		}
	}
	return names
}

// limitIndex is -1 if the cell sets no limit on the metric.
func (f *capacityFinding) limitIndex(name string) int {
	return slices.IndexFunc(f.search.Limits, func(l capacity.Limit) bool { return l.Name == name })
}

// resultTables returns the stored table, and a digest of it that fits a terminal.
func (p *capacityPlan) resultTables() []report.Table {
	cell := func(row int) *study.Cell { return p.findings[row].cell }
	full := report.Table{
		Name: "capacity", Title: "The highest rate that meets the objective", Rows: len(p.findings),
		Caption: "Rates are requests per second, and empty where none passes. load is the workload.load that gives the rate. saturation is the rate at which " +
			"a standing backlog is served. The metrics are their means at the edge, where runs_met of the runs are within every limit by themselves.",
	}
	main := p.findings.Interval("rate", "ci", (*capacityFinding).answer)
	further := []report.Column{p.findings.Number("load", func(f *capacityFinding) float64 {
		if f.Pass == nil || f.search.Axis != capacity.Load {
			return math.NaN()
		}
		return f.Pass.X
	})}
	switch {
	case p.rate > 0:
		full.Name, full.Title = "replicas", "The fewest replicas that meet the objective"
		full.Caption = "Empty where no number passes. The metrics are their means with that many replicas, where runs_met of the runs are within every limit by themselves."
		main = append(p.findings.Interval("replicas", "ci", (*capacityFinding).answer), p.costColumns()...)
		further = []report.Column{p.findings.Number("rate", func(*capacityFinding) float64 { return p.rate })}
	case slices.ContainsFunc(p.findings, func(f *capacityFinding) bool { return f.search.Axis == capacity.Clients }):
		main = append(main, p.findings.Interval("clients", "clients", func(f *capacityFinding) stats.Interval {
			if f.search.Axis != capacity.Clients {
				return present.WithoutBounds(math.NaN())
			}
			return f.clients()
		})...)
	}
	main = append(main, p.findings.Text("limited_by", (*capacityFinding).limitedBy))
	if slices.ContainsFunc(p.findings, func(f *capacityFinding) bool { return f.search.Axis == capacity.Load }) {
		main = append(main, p.findings.Number("saturation", func(f *capacityFinding) float64 {
			if s := f.edge().Saturation; s != nil {
				return s.Rate
			}
			return math.NaN()
		}))
	}
	for _, name := range p.limitNames() {
		further = append(further, p.findings.Number(name, func(f *capacityFinding) float64 {
			if i := f.limitIndex(name); i >= 0 && f.Pass != nil {
				return f.Pass.Values[i].Value
			}
			return math.NaN()
		}))
	}
	further = append(further,
		p.findings.Integer("requests", func(f *capacityFinding) int { return f.edge().Cell.Source.Requests() }),
		p.findings.Integer("runs", func(f *capacityFinding) int { return f.search.Replications }),
		p.atEdge("runs_met", func(at *capacity.Point) float64 { return float64(at.RunsMet()) }),
		p.findings.Text("warnings", func(f *capacityFinding) string { return present.WarningCodes(f.warnings()) }))
	full.Columns = slices.Concat(design.FactorColumns(p.study, cell), main, further)
	digest := report.Table{
		Name: full.Name + "_digest", Title: full.Title, Rows: full.Rows, Use: report.Display, Columns: append(design.LevelsColumn(p.study, cell), main...),
	}
	full.Title += ", in full"
	return []report.Table{digest, full}
}

func (p *capacityPlan) curveTable() report.Table {
	type entry struct {
		*capacityFinding
		point *capacity.Point
		limit int
	}
	var rows []entry
	for _, f := range p.findings {
		for _, point := range f.Curve {
			for i := range f.search.Limits {
				rows = append(rows, entry{f, point, i})
			}
		}
	}
	value := func(row int) stats.Interval { return rows[row].point.Interval(rows[row].limit) }
	return report.Table{
		Name: "curve", Title: "Each limited metric around the edge", Rows: len(rows),
		Caption: fmt.Sprintf("Means over the runs, with t intervals. missed names the limit that is furthest from being met, or is %q, or is empty.", capacity.Unstable),
		Columns: append(design.FactorColumns(p.study, func(row int) *study.Cell { return rows[row].cell }),
			report.Text("key", func(row int) string { return rows[row].search.Key() }),
			report.Number("value", func(row int) float64 { return rows[row].value(rows[row].point) }),
			report.Number("rate", func(row int) float64 { return rows[row].point.Rate.Mean }),
			report.Text("metric", func(row int) string { return rows[row].search.Limits[rows[row].limit].Name }),
			report.Number("mean", func(row int) float64 { return value(row).Mean }),
			report.Number("ci_low", func(row int) float64 { return value(row).Low }),
			report.Number("ci_high", func(row int) float64 { return value(row).High }),
			report.Number("limit", func(row int) float64 { return rows[row].search.Limits[rows[row].limit].Max }),
			report.Text("missed", func(row int) string { return rows[row].point.Missed(capacity.Likely) })),
	}
}
