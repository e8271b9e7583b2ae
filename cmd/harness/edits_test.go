package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func editedFiles() map[string]string {
	trace := "arrival_s,input_tokens,output_tokens,model,priority,prefix_ids\n"
	for i := range 300 {
		trace += fmt.Sprintf("%g,%d,%d,%c,%d,%d\n", float64(i*10+i*i%7)/100, 40+i*37%200, 1+i*13%29, 'a'+i%2, i%3, i%4)
	}
	const common = "replications: 2\nwarmup: 0\nworkload: {trace: trace.csv, arrivals: replay, requests: 100}\n"
	return map[string]string{
		"trace.csv":    trace,
		"latency.yaml": "format_version: 1\ncoefficients: {step_s: 0.02, token_s: 0.0001}\nkv_cache_tokens: 9000\n",
		"config.json":  `{"num_hidden_layers": 8, "hidden_size": 1024, "num_attention_heads": 8, "intermediate_size": 4096, "vocab_size": 32000}`,
		"queue.yaml":   "replications: 2\nwarmup: 10\nworkload: {trace: trace.csv, arrivals: fitted, requests: 100}\nqueue: {tokens_per_second: 170}\nfactors: {queue.policy: [fcfs, sjf]}\n",
		"engine.yaml":  common + "engine: {latency: latency.yaml, policy: priority, max_num_seqs: 4, max_model_len: 300}\nslo: {ttft_p99: 0.25}\ntelemetry: {scrape_interval_s: 1}\n",
		"fleet.yaml": common + "engine: {latency: {gpu: {name: l40s, price_per_hour: 1}, model: {config: config.json}, memory_efficiency: 0.01}, max_num_seqs: 2}\n" +
			"fleet: {replicas: 2}\nslo: {ttft_p99: 0.5}\n",
	}
}

// Each edit is made after a first run, in the same folder. It must change the runs, or the case would show nothing.
func TestAfterAnyEditTheRunsEqualFreshOnes(t *testing.T) {
	t.Chdir(t.TempDir())
	files := editedFiles()
	put := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range files {
		put(name, text)
	}
	// An edit is a change for --set, or FILE|OLD|NEW.
	for study, edits := range map[string][]string{
		"queue": {
			"seed=2", "warmup=11", "warmup=mser", "streams=independent", "antithetic=true", "metrics=[e2e_p99, wait_mean]", "goodput.e2e=0.2",
			"trace.csv|,77,14,|,77,15,", "trace.csv|\n0.11,|\n0.19,", "workload.filter.model=a", "workload.time_unit=min", "workload.load=1.1", "workload.requests=99",
			"workload.arrivals.family=exponential", "workload.arrivals=empirical", "workload.arrivals=resample", "workload.arrivals=varying",
			"workload.lengths=empirical", "workload.lengths.output.max=9", "queue.servers=2", "queue.capacity=0", "queue.tokens_per_second=150",
		},
		"engine": {
			"latency.yaml|0.02|0.03", "latency.yaml|9000|320", "trace.csv|,77,14,b,1,|,78,14,b,1,", "trace.csv|,a,0,|,a,2,", "trace.csv|,1\n|,2\n",
			"workload.filter.from_s=1", "workload.prefix_block_tokens=32", "workload.prefix=32", "workload.arrivals.concurrency=2",
			"slo.ttft_p99=0.1", "goodput.ttft=0.05", "telemetry=null", "engine.scheduler=vllm-v0", "engine.async_scheduling=false", "engine.enable_prefix_caching=false",
		},
		"fleet": {
			"config.json|4096|5000", "engine.latency.gpu.price_per_hour=2", "engine.latency.gpu.peak_watts=900", "slo={ttft_p50: 0.1}",
			"fleet.replicas=3", "fleet.router=random", "fleet.max_in_flight=2", "fleet.timeout_s=0.5", "fleet.gateway={concurrency: 1}",
			"fleet.autoscaler={policy: keda, scrape_s: 1, period_s: 1, hpa: {sync_s: 1}, triggers: {running: 1}}",
		},
	} {
		runs := func(out string, more ...string) (table string, simulated int) {
			simulated, _ = counts(t, harness(t, slices.Concat([]string{"factorial", study + ".yaml", "--no-report", "--json", "--out", out}, more)...))
			return readFile(t, out+"/runs.csv"), simulated
		}
		before, _ := runs(study)
		for _, edit := range edits {
			set, parts := []string{"--set", edit}, strings.Split(edit, "|")
			if len(parts) == 3 {
				set = nil
				put(parts[0], strings.ReplaceAll(files[parts[0]], parts[1], parts[2]))
			}
			got, _ := runs(study, set...)
			if want, _ := runs("fresh", append(set, "--fresh")...); got != want {
				t.Errorf("%s: stale runs after %q", study, edit)
			} else if want == before {
				t.Errorf("%s: %q changes no run", study, edit)
			}
			if len(parts) == 3 {
				put(parts[0], files[parts[0]])
			}
		}
		if after, simulated := runs(study); after != before || simulated != 0 {
			t.Errorf("%s: %d runs were lost to the edits", study, simulated)
		}
	}
}
