package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"harness/stats/testenv"
)

func columnSum(t *testing.T, path, name string) (sum float64) {
	for _, row := range parseCSV(t.Fatalf, readFile(t, path)) {
		x, err := strconv.ParseFloat(row[name], 64)
		if err != nil {
			t.Fatal(err)
		}
		sum += x
	}
	return sum
}

// The plots come from a second, stepwise playing of the run, which must be the same run.
func TestStepsAddUpToTheRequests(t *testing.T) {
	for name, settings := range map[string][]string{
		"engine": {"--set", "workload.requests=400"},
		"fleet":  {"--set", "workload.requests=600", "--set", "workload.load=3", "--set", "fleet={replicas: 2, router: power-of-two}"},
		"closed": {"--set", "workload.requests=200", "--set", "workload.arrivals={process: closed, concurrency: 60}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			harness(t, append([]string{"simulate", filepath.Join(testenv.Root(t), "configs", "overload.yaml"), "--out", dir}, settings...)...)
			for _, column := range []string{"output_tokens", "preemptions"} {
				got, want := columnSum(t, filepath.Join(dir, "activity.csv"), column), columnSum(t, filepath.Join(dir, "requests.csv"), column)
				if want == 0 || math.Abs(got-want) > 1e-6*want {
					t.Errorf("the steps have %v %s, and the requests %v", got, column, want)
				}
			}
		})
	}
}

func TestLongRunsSayWhereTheirStepsEnd(t *testing.T) {
	dir := t.TempDir()
	study := filepath.Join(dir, "long.yaml")
	text := "workload: {arrivals: {process: constant, rate: 1}, lengths: {input: 1, output: 2}, requests: 200010}\nengine: {latency: {step_s: 0.25}}\n"
	if err := os.WriteFile(study, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Notes    []string
		Warnings []struct{ Code string }
		Bench    struct{ Completed int }
	}
	if err := json.Unmarshal([]byte(harness(t, "simulate", study, "--no-report", "--perfetto", "--json", "--out", dir)), &got); err != nil {
		t.Fatal(err)
	}
	notes := strings.Join(got.Notes, "\n")
	if !strings.Contains(notes, "the first 200000 requests") || !strings.Contains(notes, "holds 200000 steps") ||
		got.Warnings[len(got.Warnings)-1].Code != "trace-cut" || got.Bench.Completed != 200010 {
		t.Errorf("got %+v", got)
	}
}
