package experiments

import (
	"context"
	"fmt"

	"harness/experiments/internal/analysis"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
)

// Factorial runs every replication of every cell, and analyses them under the model that the study's streams imply.
func Factorial(ctx context.Context, s *study.Study, r *runner.Runner) (*report.Document, error) {
	d, err := prepare(ctx, s, r)
	if err != nil {
		return nil, err
	}
	slopes, err := d.controlSlopes(ctx, r)
	if err != nil {
		return nil, err
	}
	samples, err := d.replicate(ctx, r, slopes)
	if err != nil {
		return nil, err
	}
	return d.analyse(samples, slopes)
}

func (d *design) analyse(samples []runner.Sample, slopes []slopes) (*report.Document, error) {
	c := d.study.Config
	data := d.dataset(samples, slopes)
	doc, err := analysis.Analyze(data, analysis.Options{Adjust: c.Adjust})
	if err != nil {
		return nil, err
	}
	if err := d.describeSaturation(doc, data); err != nil {
		return nil, err
	}
	doc.Title = fmt.Sprintf("%s: %s × %s", c.Name, count(len(d.cells), "cell"), count(samples[0].Len(), "replication"))
	doc.Sections = append(doc.Sections, costSections(data)...)
	doc.Sections = append(doc.Sections, report.Section{Title: "Runs", Tables: []report.Table{d.runsTable(samples)}})
	d.describe(doc)
	d.describeStopping(doc, samples, slopes)
	if c.Antithetic {
		doc.Notes = append(doc.Notes, "Antithetic pairs: each observation is the mean of a run and its mirror image, so n is half the number of runs.")
	}
	if c.ControlVariates {
		doc.Notes = append(doc.Notes, fmt.Sprintf(
			"Control variates: each run is corrected for its mean gap and lengths, with slopes from %d separate runs. runs.csv holds the values as measured.", controlPilots))
	}
	return doc, nil
}

// count returns "1 cell" or "18 cells".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// factorColumns returns a column for each factor, given the cell of each row.
func factorColumns(s *study.Study, cell func(row int) *study.Cell) []report.Column {
	var columns []report.Column
	for i, f := range s.Factors {
		columns = append(columns, report.Text(f.Key, func(row int) string { return f.Levels[cell(row).Levels[i]] }))
	}
	return columns
}

func (d *design) runsTable(samples []runner.Sample) report.Table {
	n := samples[0].Len()
	columns := factorColumns(d.study, func(row int) *study.Cell { return d.cells[row/n] })
	columns = append(columns, report.Integer("replication", func(row int) int { return row % n }))
	for m, metric := range d.metrics {
		columns = append(columns, report.Number(metric.Name, func(row int) float64 { return samples[row/n].Values[m][row%n] }))
	}
	return report.Table{Name: "runs", Title: "Every run", Caption: "One row for each cell and replication.", Rows: len(d.cells) * n, Columns: columns, Use: report.Bulk}
}
