package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"harness/stats/testenv"
)

// The cases recorded from vLLM's scheduler come out the same from a study file and a trace.
func TestSimulateMatchesRecordedSchedules(t *testing.T) {
	for line := range strings.Lines(readFile(t, testenv.Data(t, "schedules/vllm-v1.jsonl"))) {
		var c struct {
			Name     string
			Engine   map[string]any
			Requests []json.RawMessage
			Expected map[string]json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		c.Engine["latency"] = map[string]int{"step_s": 1}
		engine, err := json.Marshal(c.Engine)
		if err != nil {
			t.Fatal(err)
		}
		dir, files := t.TempDir(), map[string]string{
			"study.yaml": fmt.Sprintf("warmup: 0\nworkload: {trace: trace.jsonl, arrivals: replay, lengths: replay}\nengine: %s\n", engine),
		}
		for _, row := range c.Requests {
			files["trace.jsonl"] += string(row) + "\n"
		}
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		harness(t, "simulate", filepath.Join(dir, "study.yaml"), "--no-report", "--out", filepath.Join(dir, "out"))
		rows := parseCSV(t.Fatalf, readFile(t, filepath.Join(dir, "out", "requests.csv")))
		for _, column := range []string{"first_token_s", "finish_s", "preemptions"} {
			var want []float64
			if err := json.Unmarshal(c.Expected[column], &want); err != nil || len(want) != len(rows) {
				t.Fatalf("%s: %d rows for %d requests; error: %v", c.Name, len(rows), len(want), err)
			}
			for i, row := range rows {
				if got, err := strconv.ParseFloat(row[column], 64); err != nil || got != want[i] {
					t.Fatalf("%s: request %d has %s %s, want %v", c.Name, i, column, row[column], want[i])
				}
			}
		}
	}
}
