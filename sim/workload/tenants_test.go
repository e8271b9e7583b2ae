package workload_test

import (
	"math"
	"slices"
	"testing"

	"harness/sim"
	"harness/sim/workload"
)

// of returns the entries of a column that belong to the named tenant.
func of[T any](w *sim.Workload, name string, column []T) []T {
	var own []T
	for i, v := range column {
		if w.Tenant == nil || w.Tenants[w.Tenant[i]].Name == name {
			own = append(own, v)
		}
	}
	return own
}

const (
	chat  = "{name: chat, arrivals: {rate: 3}, lengths: {output: {dist: exponential, mean: 100}}, model: small}"
	batch = "{name: batch, arrivals: {rate: 0.5}, load: 2, lengths: {input: 4000, output: 500}, priority: 5}"
)

func TestTenantsAreMergedByTime(t *testing.T) {
	src := mustNew(t, "requests: 100000, load: 10, lengths: {input: 200}, tenants: ["+chat+", "+batch+"]", workload.Environment{Prompts: true})
	w, facts := play(t, src, 0), src.Facts()
	if w.Len() != 100000 || !slices.Equal(src.Tenants(), []sim.Tenant{{Name: "chat", Model: "small"}, {Name: "batch"}}) || !facts.Poisson || !facts.Independent {
		t.Fatalf("%d requests of %v, %+v", w.Len(), src.Tenants(), facts.Moments)
	}
	for i, k := range w.Tenant {
		if w.Input[i] != []int32{200, 4000}[k] || w.Priority[i] != 5*k || k == 1 && w.Output[i] != 500 {
			t.Fatalf("request %d does not belong to its tenant", i)
		}
	}
	near(t, "stated rate", facts.Rate, 40, 1e-12)
	near(t, "stated input", facts.InputMean, 0.75*200+0.25*4000, 1e-9)
	near(t, "stated output", facts.OutputMean, 0.75*roundedExponentialMean(100)+0.25*500, 1e-7)
	near(t, "drawn rate", 100000/w.Arrival[99999], 40, 0.015)
	near(t, "batch requests", float64(len(of(w, "batch", w.Input))), 25000, 0.025)
}

func TestATenantIsUntouchedByTheOthers(t *testing.T) {
	alone := run(t, "duration_s: 500, tenants: ["+chat+"]")
	both := run(t, "duration_s: 500, tenants: ["+batch+", "+chat+"]")
	if !slices.Equal(alone.Arrival, of(both, "chat", both.Arrival)) || !slices.Equal(alone.Output, of(both, "chat", both.Output)) {
		t.Error("adding a tenant changed another")
	}
	twins := run(t, "duration_s: 500, arrivals: {rate: 1}, tenants: [{name: a}, {name: b}]")
	if of(twins, "a", twins.Arrival)[0] == of(twins, "b", twins.Arrival)[0] {
		t.Error("two tenants share a stream")
	}
}

func TestTenantsThatSendAtOnce(t *testing.T) {
	w := run(t, "requests: 6, arrivals: {process: closed, concurrency: 2}, tenants: [{name: a}, {name: b}]")
	if !slices.Equal(w.Tenant, []int32{0, 1, 0, 1, 0, 1}) || w.Concurrency != 2 {
		t.Errorf("tenants %v with %d clients", w.Tenant, w.Concurrency)
	}
	src := mustNew(t, "duration_s: 100, tenants: ["+chat+", {name: job, requests: 40, arrivals: {process: at-once, start_s: 30}}]", workload.Environment{})
	w = play(t, src, 0)
	if !slices.Equal(of(w, "job", w.Arrival), slices.Repeat([]float64{30}, 40)) || src.Requests() != 340 || src.Facts().Stationary {
		t.Errorf("the job arrives at %v, among %d", of(w, "job", w.Arrival), src.Requests())
	}
	near(t, "mean rate", src.Facts().Rate, 3.4, 1e-12)
}

func TestTenantsFilteredFromOneTraceKeepTheirTiming(t *testing.T) {
	table := burstyTrace()
	src := mustNew(t, "trace: t, arrivals: replay, tenants: [{name: s, filter: {tenant: slow}}, {name: f, filter: {tenant: fast}, priority: -1}]", environment(table, 4))
	var inputs []int32
	for replication := range 4 {
		w := play(t, src, replication)
		inputs = append(inputs, w.Input...)
		if slices.Max(of(w, "f", w.Priority)) != -1 || slices.Max(of(w, "s", w.Priority)) != 2 {
			t.Error("a tenant's priority must win over the trace's, which otherwise holds")
		}
	}
	if !slices.Equal(inputs, table.Input) || src.Requests() != 5000 || len(src.Warnings()) > 0 {
		t.Errorf("the windows do not add up to the trace: %d rows, %d expected in each, %v", len(inputs), src.Requests(), src.Warnings())
	}
}

func TestAFilterGoesWithTheWorkloadsTraceOrElseWithTheTenants(t *testing.T) {
	for text, want := range map[string]int{
		"tenants: [{name: a, trace: t}]":                                              10,
		"tenants: [{name: a, trace: t}, {name: b, requests: 3, arrivals: {rate: 1}}]": 13,
		"trace: t, tenants: [{name: a}, {name: b, trace: u}]":                         20010,
	} {
		if got := play(t, mustNew(t, "filter: {max_input: 10}, "+text, environment(burstyTrace(), 0)), 0).Len(); got != want {
			t.Errorf("%s has %d requests, want %d", text, got, want)
		}
	}
}

func TestSharedPrefixes(t *testing.T) {
	w := run(t, "requests: 60000, arrivals: {rate: 1}, prefix: {tokens: 512, groups: 3, skew: 1, share: 0.55}")
	counts := map[uint64]float64{}
	for i := range w.Len() {
		if ids := w.Prefixes.At(i); len(ids)*w.Prefixes.BlockTokens == 512 {
			counts[ids[0]]++
		} else if len(ids) > 0 {
			t.Fatalf("request %d shares %d tokens", i, len(ids)*w.Prefixes.BlockTokens)
		}
	}
	var shares []float64
	for _, n := range counts {
		shares = append(shares, n/60000)
	}
	if slices.Sort(shares); len(shares) != 3 || math.Abs(shares[0]-0.1)+math.Abs(shares[1]-0.15)+math.Abs(shares[2]-0.3) > 0.012 {
		t.Errorf("the openings have the shares %v, want 0.1, 0.15 and 0.3", shares)
	}

	w = run(t, "requests: 4, arrivals: {process: constant, rate: 1}, tenants: [{name: a, prefix: 96}, {name: b, prefix: 64}]")
	p := w.Prefixes
	if p.BlockTokens != 32 || len(p.At(0)) != 3 || len(p.At(1)) != 2 || !slices.Equal(p.At(0), p.At(2)) || p.At(0)[0] == p.At(1)[0] {
		t.Errorf("prefixes %+v", p)
	}
}
