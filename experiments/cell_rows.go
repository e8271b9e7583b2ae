package experiments

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"harness/experiments/figures"
	"harness/experiments/internal/analysis"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/sim"
	"harness/stats"
)

// A rowList makes the columns of a table that has a row for each of its items.
type rowList[T any] []T

func (rows rowList[T]) text(name string, of func(T) string) report.Column {
	return report.Text(name, func(i int) string { return of(rows[i]) })
}

func (rows rowList[T]) number(name string, of func(T) float64) report.Column {
	return report.Number(name, func(i int) float64 { return of(rows[i]) })
}

func (rows rowList[T]) integer(name string, of func(T) int) report.Column {
	return report.Integer(name, func(i int) int { return of(rows[i]) })
}

// interval returns the columns name, <bounds>_low and <bounds>_high.
func (rows rowList[T]) interval(name, bounds string, of func(T) stats.Interval) []report.Column {
	return []report.Column{
		rows.number(name, func(row T) float64 { return of(row).Mean }),
		rows.number(bounds+"_low", func(row T) float64 { return of(row).Low }),
		rows.number(bounds+"_high", func(row T) float64 { return of(row).High }),
	}
}

// withBounds gives an interval for people: "1.5 (1.2 to 1.9)".
func withBounds(i stats.Interval, unit string) string {
	switch {
	case math.IsNaN(i.Mean):
		return ""
	case math.IsNaN(i.Low) || i.Low == i.High:
		return report.Format(i.Mean) + unit
	}
	return fmt.Sprintf("%s%s (%s to %s)", report.Format(i.Mean), unit, report.Format(i.Low), report.Format(i.High))
}

// mapInterval takes an interval through a rising function.
func mapInterval(i stats.Interval, f func(float64) float64) stats.Interval {
	return stats.Interval{Mean: f(i.Mean), Low: f(i.Low), High: f(i.High), N: i.N}
}

// withoutBounds is a value that has no interval.
func withoutBounds(x float64) stats.Interval {
	return stats.Interval{Mean: x, Low: math.NaN(), High: math.NaN()}
}

func labelWithUnit(m sim.Metric) string {
	if m.Unit == "" {
		return m.Label
	}
	return m.Label + " (" + m.Unit + ")"
}

// A cellMean is one metric of one cell, with the doubts that a factorial study would have about it.
type cellMean struct {
	stats.Interval
	values   []float64 // independent observations
	warnings []stats.Warning
	unsteady bool
}

func (d *design) cellMean(cell int, sample runner.Sample, b slopes, metric int) (cellMean, error) {
	c, one := d.cells[cell], d.metrics[metric:metric+1]
	mean := cellMean{values: observations(c, sample, b, metric), unsteady: trendOf(c, sample) == growing}
	result, err := analysis.Measure(analysis.Dataset{Metrics: one, Alpha: d.study.Config.Alpha, Cells: []analysis.Cell{
		{Values: [][]float64{mean.values}, Unsteady: mean.unsteady, Doubts: doubtsAbout(c, sample, one)},
	}}, 0, analysis.Options{})
	if err == nil {
		mean.Interval, mean.warnings = result.Cells[0].Mean, result.Cells[0].Warnings
	}
	return mean, err
}

func warningCodes(warnings []stats.Warning) string {
	var codes []string
	for _, w := range warnings {
		codes = addNew(codes, w.Code)
	}
	return strings.Join(codes, ";")
}

// warnOfCells adds to a document each kind of warning about n cells that it lacks, and says where it applies.
func warnOfCells(doc *report.Document, n int, cell func(i int) (label string, warnings []stats.Warning)) {
	var first []stats.Warning
	where := map[string][]string{}
	for i := range n {
		label, warnings := cell(i)
		for _, w := range warnings {
			if where[w.Code] == nil {
				first = append(first, w)
			}
			if at := where[w.Code]; len(at) == 0 || at[len(at)-1] != label {
				where[w.Code] = append(at, label)
			}
		}
	}
	for _, w := range first {
		if slices.ContainsFunc(doc.Warnings, func(known stats.Warning) bool { return known.Code == w.Code }) {
			continue
		}
		if at := where[w.Code]; len(at) > 1 {
			w.Detail += fmt.Sprintf(" (at %s, and %d more)", at[0], len(at)-1)
		} else if at[0] != "" {
			w.Detail += " (at " + at[0] + ")"
		}
		doc.Warnings = append(doc.Warnings, w)
	}
}

// plotRow adds an interval to a series, in a row of a categorical y axis.
func plotRow(s *figures.Series, row int, i stats.Interval, hollow bool) {
	s.X, s.XLow, s.XHigh = append(s.X, i.Mean), append(s.XLow, i.Low), append(s.XHigh, i.High)
	s.Y, s.Hollow = append(s.Y, float64(row)), append(s.Hollow, hollow)
}

// plotAt adds an interval in y to a series.
func plotAt(s *figures.Series, x float64, i stats.Interval, hollow bool) {
	s.Y, s.YLow, s.YHigh = append(s.Y, i.Mean), append(s.YLow, i.Low), append(s.YHigh, i.High)
	s.X, s.Hollow = append(s.X, x), append(s.Hollow, hollow)
}
