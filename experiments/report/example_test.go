package report_test

import (
	"fmt"
	"math"
	"os"

	"harness/experiments/report"
)

func ExampleFormat() {
	for _, x := range []float64{0.012345, 7.2, 838.6, 999.9, 19431, -1234567, 1.5e-7, math.Inf(1), math.NaN()} {
		fmt.Print(report.Format(x), " ")
	}
	// Output: 0.0123 7.2 839 1,000 19,400 -1,230,000 1.5e-7 inf n/a
}

func ExampleTerminal() {
	policies, waits := []string{"fcfs", "sjf"}, []float64{1839.27, 14.70031}
	table := report.Table{Name: "cells", Title: "Mean wait (s)", Use: report.Featured, Rows: 2, Columns: []report.Column{
		report.Text("policy", func(row int) string { return policies[row] }),
		report.Number("mean", func(row int) float64 { return waits[row] }),
	}}
	d := &report.Document{Answer: []string{"sjf waits least."}, Sections: []report.Section{{Tables: []report.Table{table}}}}
	if err := report.Terminal(os.Stdout, d, 80); err != nil {
		fmt.Println(err)
	}
	// Output:
	// sjf waits least.
	//
	// Mean wait (s)
	// policy   mean
	// ------  -----
	// fcfs    1,839
	// sjf     14.70
}
