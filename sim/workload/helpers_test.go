package workload_test

import (
	"math"
	"slices"
	"testing"

	"harness/sim"
	"harness/sim/settings"
	"harness/sim/workload"
	"harness/traces"
)

// burstyTrace has 20,000 requests that alternate, 100 at a time, between fast and slow arrivals. A row's input is its
// number plus 1, so a test can tell which row a request came from.
func burstyTrace() *traces.Table {
	stream := sim.Streams{Seed: 99}.Open("test", "")
	t := &traces.Table{Tenant: traces.Labels{Names: []string{"unused", "fast", "slow"}}, Prefixes: traces.Prefixes{Offsets: []int{0}}}
	now := 1000.0
	for i := range 20000 {
		phase := i / 100 % 2
		now -= math.Log(stream.Uniform()) * []float64{0.1, 1.9}[phase]
		t.Arrival = append(t.Arrival, now)
		t.Input = append(t.Input, int32(i+1))
		t.Output = append(t.Output, int32(1-100*math.Log(stream.Uniform())))
		t.Tenant.Codes, t.Priority = append(t.Tenant.Codes, int32(phase+1)), append(t.Priority, int32(i%3))
		t.Prefixes.IDs = append(t.Prefixes.IDs, 7, uint64(100+i))
		t.Prefixes.Offsets = append(t.Prefixes.Offsets, len(t.Prefixes.IDs))
	}
	return t
}

// environment serves the table under any name.
func environment(table *traces.Table, replications int) workload.Environment {
	return workload.Environment{
		Replications: replications, Prompts: true, Cache: workload.NewCache(),
		LoadTrace: func(_ []string, o traces.Options) (*traces.Table, error) { return traces.Filtered(table, o) },
	}
}

func tryNew(text string, env workload.Environment) (*workload.Source, error) {
	var c workload.Config
	if err := settings.Decode("study.yaml", []byte("{"+text+"}"), &c); err != nil {
		return nil, err
	}
	return workload.New(c, env)
}

func mustNew(t testing.TB, text string, env workload.Environment) *workload.Source {
	t.Helper()
	src, err := tryNew(text, env)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return src
}

// play returns one replication, from a generator of its own.
func play(t testing.TB, src *workload.Source, replication int) *sim.Workload {
	t.Helper()
	w, err := workload.NewGenerator().Generate(src, sim.Streams{Seed: 1, Replication: replication})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.IsSorted(w.Arrival) || !(w.Arrival[0] >= 0) || math.IsInf(w.Arrival[w.Len()-1], 0) || len(w.Output) != w.Len() {
		t.Fatalf("arrivals are not finite and in order, or outputs are missing")
	}
	return w
}

// run plays replication 0 of a workload that needs no trace.
func run(t testing.TB, text string) *sim.Workload {
	t.Helper()
	return play(t, mustNew(t, text, workload.Environment{Prompts: true}), 0)
}

func gapsOf(times []float64) []float64 {
	gaps := make([]float64, len(times)-1)
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	return gaps
}

func floats(tokens []int32) []float64 {
	x := make([]float64, len(tokens))
	for i, v := range tokens {
		x[i] = float64(v)
	}
	return x
}

func near(t testing.TB, what string, got, want, relative float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= relative*math.Abs(want)+1e-12) {
		t.Errorf("%s = %.10g, want %.10g within %g of it", what, got, want, relative)
	}
}

func codes(src *workload.Source) []string {
	var list []string
	for _, w := range src.Warnings() {
		list = append(list, w.Code)
	}
	return list
}
