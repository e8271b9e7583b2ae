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
	"harness/sim/queue"
	"harness/stats"
)

const (
	mostSweepCurves    = 8 // in a figure
	mostSweepSentences = 6
	mostSweepRows      = 60 // in the digest
)

func (w *sweep) axisName() string {
	if w.key == rhoKey {
		return "ρ"
	}
	return w.key
}

func (w *sweep) document(replications int) *report.Document {
	s, lead := w.study, w.points[:len(w.cells)]
	doc := &report.Document{
		Title:  fmt.Sprintf("%s: %s against %s, %s", s.Config.Name, w.metrics[0].Label, w.axisName(), count(replications, "replication")),
		Answer: w.answer(), Fields: map[string]any{"key": w.key},
		Sections: []report.Section{{Title: "Sensitivity", Tables: []report.Table{w.digest(), w.table()}, Figures: []figures.Figure{w.figure()}}},
	}
	describe(doc, s, w.cells)
	swept := w.key
	if swept == rhoKey {
		swept = loadKey
		doc.Notes = append(doc.Notes, "Each cell is brought to ρ by its own workload.load, so cells of unequal capacity get unequal traffic; see arrival_rate.")
		if slices.ContainsFunc(w.curves, func(c *study.Cell) bool { return c.System.(*queue.Queue).MaxBatch() > 1 }) {
			doc.Notes = append(doc.Notes, "Under batching, ρ is relative to full batches. To compare policies on the same traffic, use --key workload.load.")
		}
	}
	doc.Notes = slices.DeleteFunc(doc.Notes, func(note string) bool { return strings.HasPrefix(note, swept+" was set to one value") })
	if s.Config.Warmup.Requests == nil {
		doc.Notes = append(doc.Notes, "Warm-up: by MSER on averaged pilot runs, one cut for all curves at each value.")
	}
	if w.lengthened && math.IsNaN(w.cells[0].Load()) {
		doc.Notes = append(doc.Notes, "Where the backlog of pilot runs was still rising, runs are 4 or 16 times as long, and at least a tenth of each is warm-up. sensitivity.csv has the sizes.")
	} else if w.lengthened {
		doc.Notes = append(doc.Notes, "Above ρ = 0.8, runs grow as 1/(1−ρ)², or less with a short queue, and at least a tenth of each is warm-up. sensitivity.csv has the sizes.")
	}
	doc.Notes = append(doc.Notes, "The values share their random numbers, so a curve is smoother than its band: neighbouring points err together.")
	warnOfCells(doc, len(lead), func(i int) (string, []stats.Warning) { return lead[i].cell.Label, lead[i].warnings })
	if replications == 1 {
		doc.Warnings = append(doc.Warnings, stats.Warning{
			Code: "one-replication", Detail: "each point is one run, so there is no band", Remedy: "use random arrivals and at least 2 replications",
		})
	}
	return doc
}

func (w *sweep) answer() (answer []string) {
	m := w.metrics[0]
	at := func(p sweepPoint) string {
		return fmt.Sprintf("%s at %s = %s", withBounds(p.Interval, strings.TrimRight(" "+m.Unit, " ")), w.axisName(), plainNumber(p.value))
	}
	for i, c := range w.curves[:min(len(w.curves), mostSweepSentences)] {
		steady := slices.DeleteFunc(slices.Clone(w.curve(i)), func(p sweepPoint) bool { return p.unsteady || math.IsNaN(p.Mean) })
		text := "The " + m.Label
		if c.Label != "" {
			text = fmt.Sprintf("With %s, the %s", c.Label, m.Label)
		}
		switch len(steady) {
		case 0:
			text += " has no steady value at any point."
		case 1:
			text += " is " + at(steady[0]) + "."
		default:
			text += " goes from " + at(steady[0]) + " to " + at(steady[len(steady)-1]) + "."
		}
		var unsteady []string
		for _, p := range w.curve(i) {
			if p.unsteady {
				unsteady = append(unsteady, plainNumber(p.value))
			}
		}
		if len(steady) > 0 && slices.ContainsFunc(steady[len(steady)-1].warnings, func(w stats.Warning) bool { return w.Code == statusDrifting }) {
			text += " There the backlog was still rising, so latencies are understated."
		}
		if len(unsteady) > 0 && len(steady) > 0 {
			text += " There is no steady state at " + strings.Join(unsteady, ", ") + "."
		}
		answer = append(answer, text)
	}
	if more := len(w.curves) - mostSweepSentences; more > 0 {
		answer = append(answer, fmt.Sprintf("sensitivity.csv has %s besides.", count(more, "curve")))
	}
	return append(answer, w.theoryAnswer()...)
}

func (w *sweep) theoryAnswer() (answer []string) {
	var exact, approximate []float64
	inside := 0
	for _, p := range w.points[:len(w.cells)] {
		switch miss := p.relative(p.Interval).Mean; {
		case math.IsNaN(miss):
		case !p.formula.Exact:
			approximate = append(approximate, 100*miss)
		default:
			if exact = append(exact, 100*miss); p.Contains(p.theory) {
				inside++
			}
		}
	}
	span := func(errors []float64) string {
		return fmt.Sprintf("%+.1f%% to %+.1f%%", slices.Min(errors), slices.Max(errors))
	}
	if len(exact) > 0 {
		answer = append(answer, fmt.Sprintf("Exact theory lies in the %s%% interval at %d of %s; the simulation differs from it by %s.",
			report.Format(100*(1-w.study.Config.Alpha)), inside, count(len(exact), "point"), span(exact)))
	}
	if len(approximate) > 0 {
		answer = append(answer, fmt.Sprintf("At %s theory is only an approximation, and the simulation differs from it by %s.", count(len(approximate), "point"), span(approximate)))
	}
	return answer
}

func (w *sweep) digest() report.Table {
	rows := rowList[sweepPoint](w.points[:len(w.cells)])
	t := report.Table{
		Title: labelWithUnit(w.metrics[0]), Rows: min(len(rows), mostSweepRows), Use: report.Display,
		Caption: "A ! marks a point with no steady state, whose value depends on the length of the run.",
		Columns: append(levelsColumn(w.study, func(row int) *study.Cell { return rows[row].cell }),
			rows.text(w.axisName(), func(p sweepPoint) string {
				if p.unsteady {
					return plainNumber(p.value) + " !"
				}
				return plainNumber(p.value)
			}),
			rows.integer("requests", func(p sweepPoint) int { return p.cell.Source.Requests() }),
			rows.number("mean", func(p sweepPoint) float64 { return p.Mean }),
			rows.number("±", sweepPoint.HalfWidth)),
	}
	t.Title = strings.ToUpper(t.Title[:1]) + t.Title[1:]
	if !slices.ContainsFunc(rows, func(p sweepPoint) bool { return p.unsteady }) {
		t.Caption = ""
	}
	if t.Rows < len(rows) {
		t.Caption += fmt.Sprintf(" sensitivity.csv has all %d points.", len(rows))
	}
	if slices.ContainsFunc(rows, sweepPoint.hasTheory) {
		if slices.ContainsFunc(rows, func(p sweepPoint) bool { return p.hasTheory() && !p.formula.Exact }) {
			t.Caption += " A ~ marks a formula whose assumptions the cell does not meet."
		}
		t.Columns = append(t.Columns,
			rows.text("formula", func(p sweepPoint) string {
				if p.hasTheory() && !p.formula.Exact {
					return "~ " + p.formula.Name
				}
				return p.formula.Name
			}),
			rows.number("theory", func(p sweepPoint) float64 { return p.theory }),
			rows.number("error (%)", func(p sweepPoint) float64 { return math.Round(1000*p.relative(p.Interval).Mean) / 10 }))
	}
	t.Caption = strings.TrimSpace(t.Caption)
	return t
}

func (p sweepPoint) hasTheory() bool { return p.formula.Name != "" }

func (w *sweep) table() report.Table {
	rows := rowList[sweepPoint](w.points)
	columns := append(factorColumns(w.study, func(row int) *study.Cell { return rows[row].cell }), rows.number(w.key, func(p sweepPoint) float64 { return p.value }))
	if w.key != rhoKey {
		columns = append(columns, rows.number(rhoKey, func(p sweepPoint) float64 { return p.cell.Load() }))
	}
	return report.Table{
		Name: "sensitivity", Title: "Every point", Rows: len(rows), Columns: append(columns, sweepColumns(rows)...),
		Caption: "Means with their t intervals. relative_error is the mean over theory, less 1, and its bounds are those of the mean.",
	}
}

func sweepColumns(rows rowList[sweepPoint]) []report.Column {
	return slices.Concat(
		[]report.Column{
			rows.text("metric", func(p sweepPoint) string { return p.metric }),
			rows.number("arrival_rate", func(p sweepPoint) float64 { return p.cell.Source.Facts().Rate }),
			rows.integer("requests", func(p sweepPoint) int { return p.cell.Source.Requests() }),
			rows.integer("warmup_requests", func(p sweepPoint) int { return p.cell.Warmup }),
			rows.integer("n", func(p sweepPoint) int { return p.N }),
		},
		rows.interval("mean", "ci", func(p sweepPoint) stats.Interval { return p.Interval }),
		[]report.Column{
			rows.text("formula", func(p sweepPoint) string { return p.formula.Name }),
			rows.text("accuracy", func(p sweepPoint) string {
				if !p.hasTheory() {
					return ""
				}
				return closedForm{Prediction: p.formula}.accuracy()
			}),
			rows.number("theory", func(p sweepPoint) float64 { return p.theory }),
		},
		rows.interval("relative_error", "error", func(p sweepPoint) stats.Interval { return p.relative(p.Interval) }),
		[]report.Column{rows.text("warnings", func(p sweepPoint) string { return warningCodes(p.warnings) })})
}

// sweepSeries plots an interval of each point against its value.
func sweepSeries(name string, kind figures.Kind, points []sweepPoint, y func(sweepPoint) stats.Interval) figures.Series {
	s := figures.Series{Name: name, Kind: kind}
	for _, p := range points {
		plotAt(&s, p.value, y(p), p.unsteady)
	}
	return s
}

func (p sweepPoint) simulated() stats.Interval    { return p.Interval }
func (p sweepPoint) predicted() stats.Interval    { return withoutBounds(p.theory) }
func (p sweepPoint) percentError() stats.Interval { return asPercent(p.relative(p.Interval)) }

func (w *sweep) figure() figures.Figure {
	m, x := w.metrics[0], figures.Axis{Label: w.axisName(), Log: w.values[0] > 0 && w.values[len(w.values)-1] >= 30*w.values[0]}
	means := figures.Panel{X: x, Y: figures.Axis{Label: labelWithUnit(m)}}
	errors := figures.Panel{X: x, Y: figures.Axis{Label: "simulated against theory (%)"}, Marks: []figures.Mark{{At: 0}}}
	least, greatest := math.Inf(1), 0.0
	for i, c := range w.curves[:min(len(w.curves), mostSweepCurves)] {
		name, points := cmp.Or(levelsOf(w.study, c), "simulated"), w.curve(i)
		dots := sweepSeries(name, figures.Points, points, func(p sweepPoint) stats.Interval { return withoutBounds(p.Mean) })
		line := sweepSeries(name, figures.Line, points, func(p sweepPoint) stats.Interval {
			if p.unsteady { // its value says only how long the run was
				return withoutBounds(math.NaN())
			}
			return p.Interval
		})
		means.Series = append(means.Series, line, dots)
		least, greatest = min(least, slices.Min(dots.Y)), max(greatest, slices.Max(dots.Y))
		if slices.ContainsFunc(points, sweepPoint.hasTheory) {
			predicted := sweepSeries("theory", figures.Line, points, sweepPoint.predicted)
			if predicted.Dashed, predicted.Muted = true, len(w.curves) == 1; !predicted.Muted {
				predicted.Name = name // in the curve's colour
			}
			means.Series = append(means.Series, predicted)
			errors.Series = append(errors.Series, sweepSeries(name, figures.LinePoints, points, sweepPoint.percentError))
		}
	}
	means.Y.Log = least > 0 && greatest > 20*least
	means.Y.FromZero = !means.Y.Log
	f := figures.Figure{
		Name: "sensitivity", Title: fmt.Sprintf("How %s changes with %s", m.Label, w.axisName()), Panels: []figures.Panel{means},
		Caption: "Each band is the t interval of the mean. Hollow points have no steady state.",
	}
	if len(errors.Series) > 0 {
		f.Panels = append(f.Panels, errors)
	}
	if len(w.study.Factors) > 0 {
		f.Note = "Curves are named by " + factorsOf(w.study) + "."
	}
	if len(errors.Series) > 0 && len(w.curves) > 1 {
		f.Note += " Dashed lines are theory."
	}
	if len(w.curves) > mostSweepCurves {
		f.Note += fmt.Sprintf(" The first %d of %d are shown.", mostSweepCurves, len(w.curves))
	}
	return f
}
