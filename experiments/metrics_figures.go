package experiments

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"harness/experiments/figures"
	"harness/experiments/report"
)

func (a audit) percentileFigures() []figures.Figure {
	f := figures.Figure{
		Name: "buckets", Title: "p95, exact and as histogram_quantile shows it", SharedX: true,
		Caption: "Each row is named with the ratio of the two. Each bar spans the bucket that holds the p95. A first bucket starts at zero, which the axis cannot show.",
	}
	for _, t := range a.Tenants[:min(len(a.Tenants), mostAudited)] {
		exact, shown := figures.Series{Name: "exact", Kind: figures.Points}, figures.Series{Name: "histogram_quantile, and its bucket", Kind: figures.Points}
		var names []string
		for i, l := range latenciesOf(t) {
			low, high := l.Bucket(0.95)
			if ratio := quotient(l.Shown(0.95), l.Exact(0.95)); !math.IsNaN(ratio) {
				l.name += " ×" + report.Format(ratio)
			}
			names, exact.X, exact.Y = append(names, l.name), append(exact.X, l.Exact(0.95)), append(exact.Y, float64(i))
			shown.X, shown.Y, shown.XLow, shown.XHigh = append(shown.X, l.Shown(0.95)), exact.Y, append(shown.XLow, low), append(shown.XHigh, high)
		}
		f.Panels = append(f.Panels, figures.Panel{
			Title: t.Name, X: figures.Axis{Label: "seconds", Log: true}, Y: figures.Axis{Categories: names}, Series: []figures.Series{exact, shown},
		})
	}
	return []figures.Figure{f}
}

// timelines draws each model's burn rates and alerts.
func (a audit) timelines() (list []figures.Figure) {
	unit, label := 60.0, "time (min)"
	if a.end() > 5*3600 {
		unit, label = 3600, "time (h)"
	}
	time := make([]float64, len(a.Time))
	for i, at := range a.Time {
		time[i] = at / unit
	}
	x := figures.Axis{Label: label, Min: new(0.0), Max: new(a.end() / unit)}
	for model, in := range a.Incidents[:min(len(a.Incidents), mostAudited)] {
		var onset []figures.Mark
		if in.Onset <= a.end() {
			onset = []figures.Mark{{Vertical: true, At: in.Onset / unit}}
		}
		p95 := figures.Panel{
			Title: "Time to first token over 5 minutes", X: x, Y: figures.Axis{Label: "p95 (s)", Log: true},
			Series: []figures.Series{{Kind: figures.Line, X: time, Y: a.Values[model][slices.Index(a.Recorded, "llm:ttft:p95_5m")]}},
			Marks:  append(slices.Clone(onset), figures.Mark{At: a.rules.Config().HighTTFT, Label: "alert"}),
		}
		if onset != nil {
			p95.Marks[0].Label = "onset"
		}
		panels := []figures.Panel{p95}
		for i, title := range []string{"Fast burn", "Slow burn"} {
			short, long := a.Burns[model][i], a.Burns[model][i+2]
			panels = append(panels, figures.Panel{
				Title: title, X: x, Y: figures.Axis{Label: "burn rate", FromZero: true},
				Series: []figures.Series{
					{Name: "over " + short.Window, Kind: figures.Line, X: time, Y: short.Rates},
					{Name: "over " + long.Window, Kind: figures.Line, X: time, Y: long.Rates, Dashed: true},
				},
				Marks: append(slices.Clone(onset), figures.Mark{At: long.Alarm, Label: fmt.Sprint(long.Alarm)}),
			})
		}
		title := fmt.Sprintf("Burn rates of %q: no alert fired", in.Model)
		if len(in.Firings)+len(in.Stalls) > 0 {
			firing := a.firingPanel(model, unit)
			firing.X, firing.Marks = x, onset
			title, panels = fmt.Sprintf("Burn rates and alerts of %q", in.Model), append(panels, firing)
		}
		list = append(list, figures.Figure{
			Name: fmt.Sprintf("alerts-%d", model+1), Title: title, Columns: 1, SharedX: true, Panels: panels,
			Caption: "A burn alert fires while both of its windows are above the line. A curve breaks where its window holds no first token.",
		})
	}
	return list
}

// firingPanel has a row for each alert, and one for the stalls.
func (a audit) firingPanel(model int, unit float64) figures.Panel {
	var rows []string
	for _, alert := range a.alerts {
		rows = append(rows, strings.TrimPrefix(strings.TrimPrefix(alert.Name, "LLM"), "TTFTErrorBudget"))
	}
	spans := figures.Series{Kind: figures.Points}
	add := func(row int, from, to float64) {
		spans.X, spans.Y, spans.XLow, spans.XHigh = append(spans.X, from/unit), append(spans.Y, float64(row)), append(spans.XLow, from/unit), append(spans.XHigh, min(to, a.end())/unit)
	}
	in := a.Incidents[model]
	for _, f := range in.Firings {
		add(f.Alert, f.From, f.To)
	}
	for _, s := range in.Stalls {
		add(len(a.alerts), s.From, s.To)
	}
	if len(in.Stalls) > 0 {
		rows = append(rows, "(the stall itself)")
	}
	return figures.Panel{Title: "Alerts firing", Y: figures.Axis{Categories: rows}, Series: []figures.Series{spans}}
}
