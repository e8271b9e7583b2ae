package sizing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"harness/experiments/figures"
	"harness/experiments/internal/capacity"
	"harness/experiments/internal/design"
	"harness/experiments/internal/present"
	"harness/experiments/report"
)

const (
	curvesPerFigure = 6
	mostCurves      = 36 // cells; the tables hold the rest
	mostPanels      = 12
)

func (p *capacityPlan) figures() (all []figures.Figure) {
	if n := len(p.findings); n > 1 && n <= mostCurves {
		all = append(all, p.answersFigure())
	}
	drawn := 0
	for _, axis := range []capacity.Axis{capacity.Load, capacity.Clients, capacity.Replicas} {
		alike := slices.DeleteFunc(slices.Clone(p.findings), func(f *capacityFinding) bool { return f.search.Axis != axis })
		for group := range slices.Chunk(alike[:min(len(alike), mostCurves)], curvesPerFigure) {
			figure := p.curvesFigure(group)
			if drawn++; drawn > 1 {
				figure.Name = fmt.Sprintf("%s-%d", figure.Name, drawn)
			}
			all = append(all, figure)
		}
	}
	return all
}

func (p *capacityPlan) answersFigure() figures.Figure {
	panel := figures.Panel{X: figures.Axis{Label: "highest rate (req/s)", FromZero: true}, Y: figures.Axis{Label: design.FactorsOf(p.study)}}
	figure := figures.Figure{Name: "capacity", Title: "The highest rate that meets the objective", Caption: "Bars are confidence intervals."}
	if p.rate > 0 {
		figure.Name, figure.Title, panel.X.Label = "replicas", "The fewest replicas that meet the objective at "+report.Format(p.rate)+" req/s", "replicas"
	}
	series := figures.Series{Kind: figures.Points}
	for i, f := range p.findings {
		found := f.answer()
		panel.Y.Categories = append(panel.Y.Categories, design.LevelsOf(p.study, f.cell))
		if f.Pass == nil {
			panel.Y.Categories[i] += " (not met)"
		}
		series.X, series.Y = append(series.X, found.Mean), append(series.Y, float64(i))
		if p.rate > 0 {
			series.Labels = append(series.Labels, f.priceLabel())
		}
		series.XLow, series.XHigh = append(series.XLow, found.Low), append(series.XHigh, found.High)
	}
	panel.Series = []figures.Series{series}
	figure.Panels = []figures.Panel{panel}
	return figure
}

// curvesFigure has a panel for each limit. One on losses that the study did not write is drawn only if there are any.
func (p *capacityPlan) curvesFigure(group []*capacityFinding) figures.Figure {
	axis := group[0].search.Axis
	figure := figures.Figure{
		Name: "latency", Title: "Latency against " + map[capacity.Axis]string{capacity.Load: "load", capacity.Clients: "clients", capacity.Replicas: "replicas"}[axis],
		Caption: "Means over the runs, with t intervals. Hollow points miss the objective, in this metric or in another way.",
	}
	for _, name := range p.limitNames() {
		panel := figures.Panel{Title: name, X: figures.Axis{Label: "arrival rate (req/s)", FromZero: true}}
		if axis != capacity.Load {
			panel.X.Label = group[0].search.Key()
		}
		least, most, shown := math.Inf(1), 0.0, false
		for _, f := range group {
			i := f.limitIndex(name)
			if i < 0 {
				continue
			}
			limit, series := f.search.Limits[i], f.series(i)
			series.Name = design.LevelsOf(p.study, f.cell)
			panel.Series = append(panel.Series, series)
			panel.Marks = present.AddNew(panel.Marks, figures.Mark{At: limit.Max, Label: fmt.Sprintf("limit %g", limit.Max)})
			panel.Y.Label = present.Heading(limit.Label, limit.Unit)
			least, most = min(least, slices.Min(series.Y), limit.Max), max(most, slices.Max(series.Y), limit.Max)
			shown = shown || !limit.Implied || slices.Max(series.Y) > 0
			panel.X.Log = panel.X.Log || slices.Max(series.X) > 50*slices.Min(series.X)
		}
		panel.Y.Log = least > 0 && most > 20*least
		panel.Y.FromZero, panel.X.FromZero = !panel.Y.Log, !panel.X.Log && axis != capacity.Replicas
		if f := group[0]; len(group) == 1 && f.Pass != nil {
			panel.Marks = append(panel.Marks, figures.Mark{Vertical: true, At: f.position(f.Pass), Label: report.Format(f.position(f.Pass))})
		}
		if shown && len(figure.Panels) < mostPanels {
			figure.Panels = append(figure.Panels, panel)
		}
	}
	return figure
}

func (f *capacityFinding) position(p *capacity.Point) float64 {
	if f.search.Axis == capacity.Load {
		return p.Rate.Mean
	}
	return f.value(p)
}

// value is the setting at a point. A cell that is judged as written gives its replicas.
func (f *capacityFinding) value(p *capacity.Point) float64 {
	if f.search.Axis == capacity.Replicas && f.search.AsWritten {
		return p.Bill().Replicas
	}
	return p.X
}

func (f *capacityFinding) series(limit int) figures.Series {
	s := figures.Series{Kind: figures.LinePoints}
	for _, p := range slices.SortedFunc(slices.Values(f.Curve), func(a, b *capacity.Point) int { return cmp.Compare(f.position(a), f.position(b)) }) {
		value := p.Interval(limit)
		value.Low = max(0, value.Low)
		present.PlotAt(&s, f.position(p), value, !p.Meets(capacity.Likely))
	}
	return s
}

func (f *capacityFinding) priceLabel() string {
	if f.Pass == nil || math.IsNaN(f.Pass.Bill().CostPerHour) {
		return ""
	}
	return report.Format(f.Pass.Bill().CostPerHour) + " an hour"
}
