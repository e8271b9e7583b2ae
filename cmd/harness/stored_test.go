package main

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// inVersion1 moves to a copy of testdata/version1, which holds what harness wrote when its formats were at version 1.
// Those files must open in every release, so never make them again: a new format gets a folder beside them.
func inVersion1(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
}

func TestResultsOfVersion1Open(t *testing.T) {
	inVersion1(t)
	harness(t, "report", "results", "--out", "again")
	for _, name := range []string{"runs.csv", "cells.csv", "anova.csv", "pairs.csv"} {
		if readFile(t, "again/"+name) != readFile(t, "results/"+name) {
			t.Errorf("%s differs", name)
		}
	}
	if page := readFile(t, "again/report.html"); !strings.Contains(page, "81% lower") || !strings.Contains(page, "<figure") {
		t.Error("the page lacks the stored answer or its figures")
	}
}

// Its runs are reused only while the simulator gives the same numbers, but they are always counted and kept.
func TestAJournalOfVersion1Opens(t *testing.T) {
	inVersion1(t)
	if status := harness(t, "status", "results"); !strings.Contains(status, "6 of 6 runs") || !strings.Contains(status, "The results are in") {
		t.Error(status)
	}
	old, _ := filepath.Glob("results/journal/*.runs")
	records := readFile(t, old[0])
	harness(t, "factorial", "study.yaml", "--no-report", "--out", "results")
	harness(t, "factorial", "study.yaml", "--no-report", "--out", "new")
	sameTables(t, "results", "new")
	if readFile(t, old[0]) != records {
		t.Error("the old runs were changed")
	}
}

func TestTracesOfVersion1Open(t *testing.T) {
	inVersion1(t)
	for _, name := range []string{"trace.parquet", "trace.arrow"} {
		harness(t, "trace", "convert", name, name+".csv")
		if got := readFile(t, name+".csv"); got != readFile(t, "trace.csv") {
			t.Errorf("%s reads as\n%s", name, got)
		}
	}
}

func TestStepTimesOfVersion1Open(t *testing.T) {
	inVersion1(t)
	harness(t, "factorial", "study.yaml", "--no-report", "--out", "alone", "--set", "metrics=[tpot_mean]", "--set", "engine.max_num_seqs=1",
		"--set", "workload={arrivals: {process: constant, rate: 1}, lengths: {input: 500, output: 2}, requests: 5}")
	got, _ := strconv.ParseFloat(parseCSV(t.Fatalf, readFile(t, "alone/runs.csv"))[0]["tpot_mean"], 64)
	if want := 0.0200215 + 0.0000299 + 500*1.301e-7; math.Abs(got-want) > 1e-5 { // step_s + token_s + context · context_s
		t.Errorf("a lone request's step takes %v s, want %v", got, want)
	}
}
