package theory_test

import (
	"fmt"
	"math"
	"testing"

	"harness/sim"
	"harness/sim/measure"
	"harness/sim/queue"
	"harness/sim/settings"
	"harness/sim/theory"
	"harness/sim/workload"
	"harness/stats"
)

func build(t *testing.T, c queue.Config, w workload.Config) (*queue.Queue, *workload.Source) {
	t.Helper()
	q, err := queue.New(c, nil)
	if err != nil {
		t.Fatal(err)
	}
	source, err := workload.New(w, workload.Environment{Replications: 1})
	if err != nil {
		t.Fatal(err)
	}
	return q, source
}

func TestSimulatorMeetsEveryExactForm(t *testing.T) {
	const replications, requests, warmup = 40, 50_000, 2000
	exponential, skewed := &workload.Law{Dist: "exponential", Mean: 1}, &workload.Law{Dist: "gamma", Mean: 1, Shape: 0.5}
	room := func(n settings.Limit) *settings.Limit { return &n }
	for _, c := range []struct {
		form   string
		rate   float64
		config queue.Config
	}{
		{"M/M/1", 0.8, queue.Config{Service: exponential}},
		{"M/M/1/K", 1.5, queue.Config{Service: exponential, Capacity: room(9)}},
		{"M/M/c", 2.1, queue.Config{Service: exponential, Servers: 3}},
		{"M/M/c/K", 3, queue.Config{Service: exponential, Servers: 3, Capacity: room(4)}},
		{"Erlang loss", 3, queue.Config{Policy: "batching", Service: skewed, Servers: 3, Capacity: room(0)}},
		{"Pollaczek-Khinchine", 0.7, queue.Config{Service: skewed}},
		{"M/G/1/K", 0.9, queue.Config{Service: skewed, Capacity: room(5)}},
		{"M/G/1/K in batches", 1.5, queue.Config{Policy: "batching", MaxBatch: 3, Service: skewed, Capacity: room(7)}},
		{"SJF (Phipps)", 0.8, queue.Config{Policy: "sjf", Service: skewed}},
		{"SJF (Phipps)", 0.8, queue.Config{Policy: "sjf", TokensPerSecond: 10}},
		{"SRPT (Schrage-Miller)", 0.8, queue.Config{Policy: "srpt", Service: skewed}},
		{"SRPT (Schrage-Miller)", 0.8, queue.Config{Policy: "srpt", TokensPerSecond: 10}},
		{"processor sharing", 0.7, queue.Config{Policy: "ps", Service: skewed}},
		{"processor sharing", 2, queue.Config{Policy: "ps", Service: skewed, Servers: 2, Capacity: room(3)}},
	} {
		t.Run(c.form, func(t *testing.T) {
			q, source := build(t, c.config, workload.Config{
				Requests: requests, Arrivals: workload.Arrivals{Process: "poisson", Rate: c.rate},
				Lengths: workload.Lengths{Output: &workload.Law{Values: []float64{5, 10, 40}, Weights: []float64{6, 3, 1}}},
			})
			want := theory.Predict(q, source.Facts())[0]
			if want.Name != c.form || !want.Exact {
				t.Fatalf("predicted %+v", want)
			}
			names := theory.Metrics()
			generator, simulator, meter := workload.NewGenerator(), q.NewSimulator(), measure.NewMeter(names)
			values, samples := make([]float64, len(names)), make([][]float64, len(names))
			for replication := range replications {
				run := sim.Run{Streams: sim.Streams{Seed: 1, Replication: replication}, Warmup: warmup, Wanted: meter.Wanted()}
				var err error
				if run.Workload, err = generator.Generate(source, run.Streams); err != nil {
					t.Fatal(err)
				}
				out, err := simulator.Simulate(run)
				if err != nil {
					t.Fatal(err)
				}
				meter.Measure(run, out, values)
				for i, value := range values {
					samples[i] = append(samples[i], value)
				}
			}
			for i, name := range names {
				got, exact := stats.MeanInterval(samples[i], 0.0005), want.Metric(name)
				if !(got.Low <= exact && exact <= got.High) || got.High-got.Mean > 0.05*exact {
					t.Errorf("%s lies in [%.5g, %.5g], want within 5%% and around %.5g", name, got.Low, got.High, exact)
				}
			}
		})
	}
}

func TestPredictSaysWhatIsExact(t *testing.T) {
	unit := &workload.Law{Dist: "exponential", Mean: 1}
	for _, c := range []struct {
		config   queue.Config
		arrivals workload.Arrivals
		want     string
	}{
		{queue.Config{}, workload.Arrivals{Process: "gamma", Rate: 0.5, Burstiness: 0.5}, "~Kingman ~M/M/1 =flow balance "},
		{queue.Config{Policy: "sjf", Servers: 2}, workload.Arrivals{Rate: 0.5}, "=flow balance "},
		{queue.Config{Policy: "batching"}, workload.Arrivals{Rate: 2.9}, "=flow balance "}, // a batch of 8 lasts 2.72 s
		{queue.Config{Policy: "batching"}, workload.Arrivals{Rate: 3}, ""},
		{queue.Config{}, workload.Arrivals{Rate: 1}, ""},
		{queue.Config{}, workload.Arrivals{Process: "closed", Concurrency: 2}, ""},
	} {
		c.config.Service = unit
		q, source := build(t, c.config, workload.Config{Arrivals: c.arrivals})
		got := ""
		for _, p := range theory.Predict(q, source.Facts()) {
			got += map[bool]string{true: "=", false: "~"}[p.Exact] + p.Name + " "
			if math.IsNaN(p.Throughput) {
				t.Errorf("%s has no throughput", p.Name)
			}
		}
		if got != c.want {
			t.Errorf("%+v under %+v: got %q, want %q", c.config, c.arrivals, got, c.want)
		}
	}
}

func ExamplePollaczekKhinchine() {
	general, markov := theory.PollaczekKhinchine(0.0574, 0.1392, 1.85), theory.MM1(0.0574, 0.1392)
	fmt.Printf("ρ = %.2f, wait = %.1f s, %.3f times that of M/M/1\n", general.Utilization, general.Wait, general.Wait/markov.Wait)
	// Output: ρ = 0.41, wait = 7.2 s, 1.425 times that of M/M/1
}
