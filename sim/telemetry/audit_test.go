package telemetry

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harness/sim"
	"harness/stats"
)

// The values are those that Prometheus 2.42 gave.
func TestBucketQuantile(t *testing.T) {
	for q, want := range map[float64]float64{0.05: 0.05, 0.5: 0.22, 0.75: 0.375, 0.95: 0.5} {
		if got := bucketQuantile(q, []float64{0.1, 0.25, 0.5}, []float64{10, 60, 90, 100}); !near(got, want) {
			t.Errorf("q = %v: got %v, want %v", q, got, want)
		}
	}
	l := newLatency(requestBounds, 0)
	if !math.IsNaN(l.Shown(0.95)) || !math.IsNaN(l.Exact(0.95)) {
		t.Error("an empty histogram has a p95")
	}
	if l.add(0.001, 7); !near(l.Shown(0.95), 0.285) {
		t.Errorf("with everything in the first bucket the p95 is %v, want 0.285", l.Shown(0.95))
	}
}

func TestExactQuantilesEqualThoseOfTheFullSample(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, other := newLatency(gapBounds, 0), newLatency(gapBounds, 0)
		var all []float64
		for i := range rapid.IntRange(1, 10).Draw(t, "values") {
			x, times := float64(rapid.IntRange(1, 20).Draw(t, "x"))/8, rapid.IntRange(1, 4).Draw(t, "times")
			[]*Latency{l, other}[i%2].add(x, times)
			all = append(all, slices.Repeat([]float64{x}, times)...)
		}
		l.merge(other)
		slices.Sort(all)
		q := rapid.Float64Range(0.01, 1).Draw(t, "q")
		if got, want := l.Exact(q), stats.Quantile(all, q); !near(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if low, high := l.Bucket(q); l.Shown(q) < low || l.Shown(q) > high+1e-12 {
			t.Errorf("%v lies outside its bucket (%v, %v]", l.Shown(q), low, high)
		}
	})
}

func TestAnObjectiveMustBeABoundary(t *testing.T) {
	for seconds, want := range map[float64]string{2: "use 1.0 or 2.5", 0.0001: "lowest boundary is 0.001", 3000: "highest boundary is 2560.0"} {
		if _, err := NewRules(Config{TTFT: seconds}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v s: got %v, want %q", seconds, err, want)
		}
	}
}

// incident is a request every 10 s on a server with one seat and steps of a second. The one at 4000 s holds the seat
// for 900 s, so no first token comes from 4001 s to 4901 s, and the next request waits from 4010 s.
func incident(t *testing.T) (sim.System, sim.Run) {
	c := stepping(1)
	c.MaxNumSeqs, c.NumGPUBlocks = 1, 60
	var requests []request
	for at := 0.0; at < 7000; at += 10 {
		requests = append(requests, request{at, 1, 1, 0})
	}
	requests[400].output = 900
	return newEngine(t, c), runOf(requests...)
}

func TestAStallSilencesTheBurnAlerts(t *testing.T) {
	system, run := incident(t)
	rules := newRules(t, Config{StallAlert: true})
	a := must(rules.Audit(t.Context(), system, run))(t)
	in := a.Incidents[0]
	if want := []Stall{{From: 4010, To: 4901, Silent: 891}}; in.Onset != 4012.5 || !slices.Equal(in.Stalls, want) {
		t.Errorf("the onset is %v and the stalls %v, want 4012.5 and %v", in.Onset, in.Stalls, want)
	}
	// The last first token is in the scrape at 4005, which opens the window at 4305; a minute later the alert fires.
	// The 51st request waits from 4510, is scraped at 4515, and five minutes pass.
	for name, want := range map[string]float64{"LLMStalled": 4365, "LLMQueueBacklog": 4815, "LLMKVCacheSaturated": math.NaN()} {
		alert := slices.IndexFunc(rules.Alerts(V1), func(a Alert) bool { return a.Name == name })
		if got := in.Onset + in.Delay(alert); !near(got, want) {
			t.Errorf("%s fires at %v, want %v", name, got, want)
		}
	}
}

func TestWatchingAddsMetricsAndChangesNone(t *testing.T) {
	system, run := incident(t)
	run.Workload.Tenants = []sim.Tenant{{Name: "chat"}}
	plain := must(system.NewSimulator().Simulate(run))(t)
	values := func(c Config) *sim.Outcomes { return must(must(Watch(system, c))(t).NewSimulator().Simulate(run))(t) }
	out := values(Config{Onset: new(4000.0)})
	for name, want := range plain.Values {
		if !near(out.Values[name], want) {
			t.Errorf("%s is %v, and unwatched %v", name, out.Values[name], want)
		}
	}
	for name, want := range map[string]float64{"time_to_detect": 815, "time_to_detect@chat": 815, "time_to_detect_backlog": 815, "detected": 1, "false_alarms": 0, "silent_stall": 891} {
		if got := out.Values[name]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	has := func(out *sim.Outcomes, code string) bool {
		return slices.ContainsFunc(out.Warnings, func(w stats.Warning) bool { return w.Code == code })
	}
	if !has(out, "short-history") || has(out, "undetected") || has(out, "early-alert") {
		t.Errorf("the warnings are %v", out.Warnings)
	}
	if out := values(Config{Onset: new(4900.0)}); out.Values["time_to_detect"] != 0 || out.Values["false_alarms"] != 1 || !has(out, "early-alert") {
		t.Errorf("with an alert firing at the onset: %v, %v", out.Values["time_to_detect"], out.Warnings)
	}
	if out := values(Config{Onset: new(6990.0)}); out.Values["detected"] != 0 || !math.IsNaN(out.Values["time_to_detect"]) || !has(out, "undetected") {
		t.Errorf("with no alert after the onset: %v, %v", out.Values["time_to_detect"], out.Warnings)
	}
	if has(values(Config{}), "stray-onset") {
		t.Error("the first miss is the start of the incident, and is doubted")
	}
	if run.Workload.Output[100] = 15; !has(values(Config{}), "stray-onset") {
		t.Error("a lone miss long before the incident passes for its onset")
	}
	run.Wanted = map[string]bool{"ttft_mean": true}
	if _, ok := values(Config{}).Values["time_to_detect"]; ok {
		t.Error("a run that wants no time to detect was scraped")
	}
}

func TestSilenceLeavesOutWhatBurnAlertsCover(t *testing.T) {
	alerts := []Alert{{}, {Burn: true}}
	firings := []Firing{{0, 0, 1000}, {1, 50, 120}, {1, 110, 150}, {1, 180, 190}, {1, 300, math.Inf(1)}}
	if got := silence(Stall{From: 100, To: 200}, firings, alerts); got != 40 {
		t.Errorf("got %v, want 30 + 10", got)
	}
}
