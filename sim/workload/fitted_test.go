package workload_test

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"harness/stats"
	"harness/stats/testenv"
	"harness/traces"
)

// firstWeek reads the requests of BurstGPT's first week that did not fail.
func firstWeek(t testing.TB) *traces.Table {
	file, err := os.Open(testenv.Data(t, "traces/BurstGPT_1_first7days.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	table := &traces.Table{}
	for _, record := range records[1:] {
		number := func(name string) float64 {
			x, _ := strconv.ParseFloat(record[slices.Index(records[0], name)], 64)
			return x
		}
		if output := number("Response tokens"); output > 0 {
			table.Arrival = append(table.Arrival, number("Timestamp"))
			table.Input, table.Output = append(table.Input, int32(number("Request tokens"))), append(table.Output, int32(output))
		}
	}
	return table
}

func TestFittedLawsKeepTheMeansOfARealTrace(t *testing.T) {
	table := firstWeek(t)
	src := mustNew(t, "trace: t, arrivals: fitted, requests: 1000000", environment(table, 10))
	facts, w := src.Facts(), play(t, src, 0)
	near(t, "rate", facts.Rate, 1/stats.Mean(gapsOf(table.Arrival)), 1e-9)
	near(t, "input", facts.InputMean, stats.Mean(floats(table.Input)), 1e-7)
	near(t, "output", facts.OutputMean, stats.Mean(floats(table.Output)), 1e-7)
	near(t, "drawn output", stats.Mean(floats(w.Output)), facts.OutputMean, 0.005)
	near(t, "drawn rate", 1/stats.Mean(gapsOf(w.Arrival)), facts.Rate, 0.02)
	if got := codes(src); !slices.Contains(got, "autocorrelated-gaps") || !slices.Contains(got, "poor-fit") {
		t.Errorf("warnings %v", got)
	}
}

func TestPlainLognormalRecipe(t *testing.T) {
	table := firstWeek(t)
	src := mustNew(t, `trace: t, arrivals: {process: fitted, family: lognormal, rescale: false, drop_zero_gaps: true},
		lengths: {from: fitted, family: lognormal, rescale: false}`, environment(table, 10))
	plainMean := func(x []float64) float64 { // exp(μ + σ²/2), from the logarithms of the positive values
		var logs []float64
		for _, v := range x {
			if v > 0 {
				logs = append(logs, math.Log(v))
			}
		}
		mu, variance := stats.MeanVariance(logs)
		return math.Exp(mu + variance/2)
	}
	near(t, "mean gap", 1/src.Facts().Rate, plainMean(gapsOf(table.Arrival)), 1e-3)
	near(t, "mean output", src.Facts().OutputMean, plainMean(floats(table.Output)), 0.01)
	if !slices.Contains(codes(src), "fit-mean") {
		t.Errorf("warnings %v do not say that the means moved", codes(src))
	}
}

func TestAGoodFitIsFoundAndDrawsNoWarning(t *testing.T) {
	w := run(t, "requests: 20000, arrivals: {rate: 3, burstiness: 0.4}, lengths: {input: 7, output: {dist: lognormal, mean: 3, sigma: 1}}")
	src := mustNew(t, "trace: t, arrivals: fitted", environment(&traces.Table{Arrival: w.Arrival, Input: w.Input, Output: w.Output}, 10))
	notes, facts := strings.Join(src.Notes(), "\n"), src.Facts()
	if len(src.Warnings()) > 0 || !strings.Contains(notes, "gaps are drawn from gamma") || !strings.Contains(notes, "lengths are drawn from lognormal") {
		t.Errorf("%v\n%s", src.Warnings(), notes)
	}
	near(t, "gap CV²", facts.GapCV2, 2.5, 0.04)
	near(t, "input", facts.InputMean, 7, 0)
	near(t, "output, after rounding", facts.OutputMean, facts.Data.OutputMean, 1e-7)
}
