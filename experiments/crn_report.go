package experiments

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"harness/experiments/figures"
	"harness/experiments/report"
	"harness/experiments/study"
	"harness/stats"
)

// mostCRNShown is as many estimates as the digest and the figures have room for.
const mostCRNShown = 18

// saved is how many more replications of each cell the baseline needs to match n replications of the method.
func (x reduction) saved(n int) stats.Interval {
	return mapInterval(x.ratio, func(ratio float64) float64 { return float64(n)*(ratio-1) - float64(x.overhead) })
}

// crnDocument presents the reductions. Own is the number of replications that the study itself makes.
func crnDocument(d *design, rows []reduction, own int) *report.Document {
	var pairs, cells rowList[reduction]
	for _, x := range rows {
		if x.b >= 0 {
			pairs = append(pairs, x)
		} else {
			cells = append(cells, x)
		}
	}
	lead, noun := pairs, "pair"
	if len(pairs) == 0 {
		lead, noun = cells, "cell"
	}
	lead = slices.DeleteFunc(slices.Clone(lead), func(x reduction) bool { return x.metric > 0 })
	shown := byEstimate(lead)
	shown = slices.DeleteFunc(shown, func(methods []reduction) bool { return methods[0].factor != lead[0].factor })
	shown = shown[:min(len(shown), mostCRNShown)]
	name := func(x reduction) string { return reductionName(d, x) }

	digest := crnDigest(d, shown, noun)
	return &report.Document{
		Answer: crnAnswer(d, lead, noun, own),
		Sections: []report.Section{{
			Title:  "Variance reduction",
			Tables: []report.Table{digest, crnPairsTable(d, pairs, own), crnCellsTable(d, cells, own)},
			Figures: []figures.Figure{{
				Name: "crn", Title: "What each method gains for " + d.metrics[0].Label, Columns: 2, SharedY: true,
				Caption: "Left: the half-width of the interval from equally many runs, which is itself noisy. Right: the variance ratio of common against independent streams, and of " +
					"the other two against common streams alone; above 1 is a gain. Hollow points have no steady state.",
				Panels: []figures.Panel{widthPanel(shown, name, d.metrics[0].Unit), ratioPanel(shown, name)},
			}},
		}},
	}
}

// byEstimate groups consecutive rows that are about one pair or cell.
func byEstimate(rows []reduction) (groups [][]reduction) {
	for i, x := range rows {
		if i == 0 || x.cellPair != rows[i-1].cellPair {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], x)
	}
	return groups
}

// reductionName is "fcfs − sjf, 0.7, inf" for a pair, and the levels of a cell.
func reductionName(d *design, x reduction) string {
	var levels []string
	for i, f := range d.study.Factors {
		level := f.Levels[d.cells[x.a].Levels[i]]
		if x.b >= 0 && i == x.factor {
			level += " − " + f.Levels[d.cells[x.b].Levels[i]]
		}
		levels = append(levels, level)
	}
	if len(levels) == 0 {
		return "the mean"
	}
	return strings.Join(levels, ", ")
}

func methodWords(method string) string {
	return map[string]string{
		independentStreams: "independent streams", commonStreams: "common streams", antitheticPairs: "antithetic pairs", controlVariates: "control variates",
	}[method]
}

func crnAnswer(d *design, lead []reduction, noun string, own int) (answer []string) {
	for _, method := range []string{commonStreams, antitheticPairs, controlVariates} {
		var measured []reduction
		gains, losses := 0, 0
		for _, x := range lead {
			if x.method == method && !x.unsteady && x.ratio.Mean < math.Inf(1) {
				measured = append(measured, x)
				if x.ratio.Low > 1 {
					gains++
				} else if x.ratio.High < 1 {
					losses++
				}
			}
		}
		if len(measured) == 0 {
			continue
		}
		slices.SortStableFunc(measured, func(a, b reduction) int { return cmp.Compare(a.ratio.Mean, b.ratio.Mean) })
		middle, words := measured[(len(measured)-1)/2], methodWords(method)
		text := fmt.Sprintf("%s%s divide the variance of %s by %s", strings.ToUpper(words[:1]), words[1:], d.metrics[0].Label, withBounds(middle.ratio, ""))
		if noun == "pair" {
			text = strings.Replace(text, "variance of", "variance of a difference in", 1)
			if method != commonStreams {
				text = strings.Replace(text, " by ", " by a further ", 1)
			}
		}
		if len(measured) > 1 {
			text += " in the median " + noun
		}
		switch saved := middle.saved(own); {
		case middle.ratio.Low <= 1:
		case saved.Mean >= 1:
			text += fmt.Sprintf(", so without them the study's %d replications would have to be about %s", own, report.Format(math.Round(float64(own)*middle.ratio.Mean)))
		case middle.overhead > 0:
			text += fmt.Sprintf(", and repay their %d extra runs from about %.0f replications on", middle.overhead, math.Ceil(float64(middle.overhead)/(middle.ratio.Mean-1)))
		}
		if len(measured) > 1 {
			text += fmt.Sprintf(". The gain is clear in %d of %s", gains, count(len(measured), noun))
		}
		if losses > 0 && len(measured) > 1 {
			text += fmt.Sprintf(", and a loss in %d", losses)
		}
		answer = append(answer, text+".")
	}
	if len(answer) == 0 {
		estimate := map[string]string{"pair": "difference", "cell": "value"}[noun]
		return []string{fmt.Sprintf("There is no gain to measure: each %s either has no steady state, or gives the same %s in every replication.", noun, estimate)}
	}
	return answer
}

func crnDigest(d *design, shown rowList[[]reduction], noun string) report.Table {
	heading := noun
	if len(d.study.Factors) > 0 {
		heading += " (" + factorsOf(d.study) + ")"
	}
	t := report.Table{
		Title: "Variance ratios for " + d.metrics[0].Label, Rows: len(shown), Use: report.Display,
		Caption: "Above 1 is a gain. The files have every pair and metric, with the widths, the correlations and the replications saved.",
		Columns: []report.Column{shown.text(heading, func(methods []reduction) string {
			if methods[0].unsteady {
				return reductionName(d, methods[0]) + " !"
			}
			return reductionName(d, methods[0])
		})},
	}
	if slices.ContainsFunc(shown, func(methods []reduction) bool { return methods[0].unsteady }) {
		t.Caption += " A ! marks one with no steady state."
	}
	for i, x := range shown[0] {
		if x.baseline() != "" {
			t.Columns = append(t.Columns, shown.text(methodWords(x.method), func(methods []reduction) string {
				if methods[i].estimate.HalfWidth() == 0 {
					return "no variance"
				}
				return withBounds(methods[i].ratio, "")
			}))
		}
	}
	return t
}

func reductionColumns(rows rowList[reduction], estimate string, own int) []report.Column {
	return slices.Concat(
		[]report.Column{rows.text("method", func(x reduction) string { return x.method }), rows.integer("n", func(x reduction) int { return x.estimate.N })},
		rows.interval(estimate, "ci", func(x reduction) stats.Interval { return x.estimate }),
		[]report.Column{
			rows.number("half_width", func(x reduction) float64 { return x.estimate.HalfWidth() }),
			rows.text("baseline", reduction.baseline),
			rows.number("narrowing", func(x reduction) float64 { return x.narrowing }),
			rows.number("correlation", func(x reduction) float64 { return x.correlation }),
		},
		rows.interval("variance_ratio", "ratio", func(x reduction) stats.Interval { return x.ratio }),
		rows.interval("replications_saved", "saved", func(x reduction) stats.Interval { return x.saved(own) }),
		[]report.Column{rows.text("warnings", func(x reduction) string { return warningCodes(x.warnings) })})
}

func crnPairsTable(d *design, rows rowList[reduction], own int) report.Table {
	level := func(factor, cell int) string { return d.study.Factors[factor].Levels[d.cells[cell].Levels[factor]] }
	columns := []report.Column{
		rows.text("metric", func(x reduction) string { return d.metrics[x.metric].Name }),
		rows.text("factor", func(x reduction) string { return d.study.Factors[x.factor].Key }),
		rows.text("a", func(x reduction) string { return level(x.factor, x.a) }),
		rows.text("b", func(x reduction) string { return level(x.factor, x.b) }),
	}
	for i, f := range d.study.Factors {
		columns = append(columns, rows.text(f.Key, func(x reduction) string {
			if i == x.factor {
				return ""
			}
			return level(i, x.a)
		}))
	}
	return report.Table{
		Name: "crn", Title: "Differences under each method", Rows: len(rows), Columns: append(columns, reductionColumns(rows, "difference", own)...),
		Caption: fmt.Sprintf("Every interval is from equally many runs; n counts an antithetic pair once. replications_saved is how many more replications "+
			"of each cell the baseline needs to match %d of the method.", own),
	}
}

func crnCellsTable(d *design, rows rowList[reduction], own int) report.Table {
	return report.Table{
		Name: "crn_cells", Title: "Cell means under each method", Rows: len(rows),
		Caption: "Common streams do nothing for the mean of one cell, so their rows are the plain runs.",
		Columns: slices.Concat(
			factorColumns(d.study, func(row int) *study.Cell { return d.cells[rows[row].a] }),
			[]report.Column{rows.text("metric", func(x reduction) string { return d.metrics[x.metric].Name })},
			reductionColumns(rows, "mean", own)),
	}
}

// methodPanel has a row for each estimate and a series for each method.
func methodPanel(shown [][]reduction, name func(reduction) string, value func(reduction) stats.Interval) (p figures.Panel) {
	for _, x := range shown[0] {
		p.Series = append(p.Series, figures.Series{Name: methodWords(x.method), Kind: figures.Points})
	}
	for row, methods := range shown {
		p.Y.Categories = append(p.Y.Categories, name(methods[0]))
		for i, x := range methods {
			plotRow(&p.Series[i], row, value(x), x.unsteady)
		}
	}
	return p
}

func widthPanel(shown [][]reduction, name func(reduction) string, unit string) figures.Panel {
	p := methodPanel(shown, name, func(x reduction) stats.Interval { return withoutBounds(x.estimate.HalfWidth()) })
	p.Title, p.X = "Width of the interval", figures.Axis{Label: strings.TrimSuffix("half-width ("+unit+")", " ()"), Log: true}
	for i := range p.Series {
		p.Series[i].XLow, p.Series[i].XHigh = nil, nil
	}
	return p
}

func ratioPanel(shown [][]reduction, name func(reduction) string) figures.Panel {
	p := methodPanel(shown, name, func(x reduction) stats.Interval { return x.ratio })
	p.Title, p.X, p.Marks = "Gain", figures.Axis{Label: "variance ratio", Log: true}, []figures.Mark{{Vertical: true, At: 1}}
	p.Series = p.Series[1:] // the first method is the baseline
	return p
}
