package fleet_test

import (
	"flag"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/fleet"
	"harness/sim/latency"
	"harness/sim/settings"
	"harness/stats/testenv"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](text string) T {
	var c T
	return *must(&c, settings.Decode("test", []byte(text), &c))
}

// oneAtATime serves one request at a time, at a second for each output token.
const oneAtATime = "{max_num_seqs: 1, async_scheduling: false, num_gpu_blocks: 1001, latency: {step_s: 1}}"

func newFleet(config, replica string) *fleet.Fleet {
	return must(fleet.New(parse[fleet.Config](config), parse[engine.Config](replica), fleet.Environment{}))
}

// requests makes a run of prompts of 16 tokens from rows of arrival, output tokens and priority.
func requests(rows ...[3]float64) sim.Run {
	w := new(sim.Workload)
	for _, row := range rows {
		w.Arrival, w.Input = append(w.Arrival, row[0]), append(w.Input, 16)
		w.Output, w.Priority = append(w.Output, int32(row[1])), append(w.Priority, int32(row[2]))
	}
	return sim.Run{Workload: w}
}

// same compares exactly, through the shortest text that reads back, under which NaN equals NaN.
func same[T any](t tester, what string, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", what, g, w)
	}
}

// TestMain runs the properties on enough cases for rare coincidences.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.checks", "400"); err != nil {
		panic(err)
	}
	testenv.RunSeeded(m)
}

func pick[T any](t *rapid.T, label string, options ...T) T {
	return rapid.SampledFrom(options).Draw(t, label)
}

// drawEngine gives small engines, which often queue, preempt and reject.
func drawEngine(t *rapid.T) engine.Config {
	return engine.Config{
		Scheduler: pick(t, "scheduler", "vllm-v1", "vllm-v1", "vllm-v1", "vllm-v0", "vllm-v0-chunked", "bulk-evict"),
		Policy:    pick(t, "policy", "fcfs", "fcfs", "priority", "sjf"), BlockSize: pick(t, "block", 4, 16),
		MaxNumSeqs: pick(t, "seqs", 64, 2, 8), MaxNumBatchedTokens: pick(t, "tokens", 2048, 16, 64), MaxModelLen: 150,
		NumGPUBlocks: pick(t, "blocks", 4000, 12, 60), AsyncScheduling: new(rapid.Bool().Draw(t, "async")),
		LongPrefillTokenThreshold: pick(t, "threshold", 0, 0, 0, 8),
		Latency: latency.Config{Coefficients: latency.Coefficients{
			Step: 0.125, Token: pick(t, "token", 0, 0.003), Context: pick(t, "context", 0, 0.0002),
			Intake: pick(t, "intake", 0, 0.3), Delivery: pick(t, "delivery", 0, 0.05), ColdStart: pick(t, "cold", 0, 1.0),
		}},
	}
}

// drawRun gives two tenants' requests, with ties, pauses and shared prefixes.
func drawRun(t *rapid.T) sim.Run {
	w := &sim.Workload{Tenants: []sim.Tenant{{Name: "a", Model: "a"}, {Name: "b", Model: "a"}}}
	w.Prefixes.Offsets = []int{0}
	stream, at := sim.Streams{Seed: rapid.Int64().Draw(t, "seed")}.Open("test", ""), 0.0
	gaps := []float64{0, 0, 0.125, 0.125, 0.31, 0.5, 1, pick(t, "pause", 0.2, 3, 40)}
	for range pick(t, "requests", 150, 40, 3) {
		at += gaps[stream.Index(len(gaps))]
		w.Arrival, w.Input, w.Output = append(w.Arrival, at), append(w.Input, int32(1+stream.Index(100))), append(w.Output, int32(1+stream.Index(60)))
		w.Tenant, w.Priority = append(w.Tenant, int32(stream.Index(2))), append(w.Priority, int32(stream.Index(3)))
		for range stream.Index(4) {
			w.Prefixes.IDs = append(w.Prefixes.IDs, uint64(stream.Index(2)))
		}
		w.Prefixes.Offsets = append(w.Prefixes.Offsets, len(w.Prefixes.IDs))
	}
	return sim.Run{Workload: w, Warmup: pick(t, "warmup", 0, w.Len()/3)}
}

func drawRouter(t *rapid.T) string {
	return pick(t, "router", "least-loaded", "round-robin", "random", "power-of-two", "llm-d")
}
