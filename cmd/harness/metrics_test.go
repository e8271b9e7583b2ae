package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"harness/stats/testenv"
)

const awkwardName = "a \"b\" \\n\\\n\r<script>alert(1)</script> {{ .Value }}"

// roughStudy lasts beyond the longest window, and has replicas that come and go, preemptions, rejections, time-outs, a
// model that falls idle, and scrapes that divide no window.
const roughStudy = `
workload:
  duration_s: 24000
  lengths: {input: {dist: uniform, min: 20, max: 330}, output: {dist: uniform, min: 5, max: 80}}
  tenants:
    - name: %[1]q
      model: %[1]q
      prefix: 16
      arrivals: {process: stages, repeat: true, stages: [{rate: 0.05, duration_s: 5000}, {rate: 0.6, duration_s: 900}]}
    - {name: brief, model: brief, arrivals: {rate: 0.1, start_s: 400}, requests: 100}
engine: {max_model_len: 400, num_gpu_blocks: 40, latency: {gpu: a100, step_s: 0.2, delivery_s: 0.01}}
fleet:
  pools: [{model: %[1]q}, {model: brief}]
  timeout_s: 120
  autoscaler: {policy: keda, max_replicas: 2, triggers: {waiting: 3}}
telemetry: {scrape_interval_s: 110, ttft_s: 1, target: 0.995}
`

// A backfilled study has the output of export, audit and rules in folders of those names.
type backfilled struct {
	dir        string
	Start, End int64
	Scrapes    int64
}

func backfill(t *testing.T, data, study, start, names string, set ...string) backfilled {
	b := backfilled{dir: t.TempDir()}
	command := func(name string, more ...string) string {
		return harness(t, append(append([]string{"metrics", name, study, "--json", "--no-report", "--out", filepath.Join(b.dir, name)}, set...), more...)...)
	}
	if err := json.Unmarshal([]byte(command("export", "--start", start, "--names", names)), &b); err != nil {
		t.Fatal(err)
	}
	command("audit")
	command("rules", "--names", names)
	promtool(t, "tsdb", "create-blocks-from", "openmetrics", filepath.Join(b.dir, "export", "metrics.om"), data)
	return b
}

func (b backfilled) table(t *testing.T, name string) []map[string]string {
	return parseCSV(t.Fatalf, readFile(t, filepath.Join(b.dir, name)))
}

// numberIn reads a cell; an empty one is NaN.
func numberIn(row map[string]string, column string) float64 {
	x, err := strconv.ParseFloat(row[column], 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func agree(a, b float64) bool {
	return math.Abs(a-b) <= 1e-9*math.Abs(b)+1e-12 || math.IsNaN(a) && math.IsNaN(b)
}

func TestPrometheusAgreesWithTheAudit(t *testing.T) {
	t.Parallel()
	data, rough := t.TempDir(), filepath.Join(t.TempDir(), "rough.yaml")
	if err := os.WriteFile(rough, fmt.Appendf(nil, roughStudy, awkwardName), 0o666); err != nil {
		t.Fatal(err)
	}
	tenants := filepath.Join(testenv.Root(t), "configs", "tenants.yaml")
	current := backfill(t, data, tenants, "2025-01-01T00:00:00Z", "v1")
	older := backfill(t, data, tenants, "2025-01-02T00:00:00Z", "v0", "--set", "workload.duration_s=120")
	renamed := backfill(t, data, tenants, "2025-01-02T01:00:00Z", "v1", "--set", "workload.duration_s=120")
	long := backfill(t, data, rough, "2025-01-03T00:00:00Z", "v1")
	p := startPrometheus(t, data, "global: {}")

	current.checkRecordingRules(t, p, nil)
	older.checkRecordingRules(t, p, func(model string, second int64) float64 {
		// V0 has only the ratio since the start. The same run under the current names has the two counters.
		query := fmt.Sprintf("vllm:prefix_cache_hits_total{model_name=%q} / clamp_min(vllm:prefix_cache_queries_total, 1)", model)
		return p.over(query, renamed.Start+second, renamed.Start+second, 1)[0].values[renamed.Start+second]
	})
	long.checkRecordingRules(t, p, nil)
	current.checkPercentiles(t, p)
	current.checkTotals(t, p)
	long.checkTotals(t, p)
	if replicas := p.over("vllm:num_requests_running", long.Start, long.End, 110); len(replicas) < 4 {
		t.Errorf("the rough study had only %d replicas, so none came and went", len(replicas))
	}
	if found := p.over(fmt.Sprintf("harness_requests_rejected_total{tenant=%[1]q, model_name=%[1]q} > 0", awkwardName), long.End, long.End, 1); len(found) != 1 {
		t.Errorf("the awkward name has the series %v", found)
	}

	// The dashboard reads recorded series, which are backfilled as the manual says.
	recorded := t.TempDir()
	for _, b := range []backfilled{current, older} {
		promtool(t, "tsdb", "create-blocks-from", "rules", "--url", p.url, "--start", fmt.Sprint(b.Start), "--end", fmt.Sprint(b.End),
			"--output-dir", recorded, filepath.Join(b.dir, "rules", "recording-rules.yaml"))
	}
	p.stop()
	if err := os.CopyFS(data, os.DirFS(recorded)); err != nil {
		t.Fatal(err)
	}
	p = startPrometheus(t, data, "global: {}")
	current.checkDashboard(t, p)
	older.checkDashboard(t, p)
	for _, query := range long.queries(t) {
		if strings.Contains(query, "harness_") && len(p.over(strings.ReplaceAll(query, "$model", "(?s).*")+" > 0", long.Start, long.End, 110)) == 0 {
			t.Errorf("%s never rises above 0", query)
		}
	}
}

// checkRecordingRules compares every rule for every model at every scrape. A hitRatio stands in for the audit's.
func (b backfilled) checkRecordingRules(t *testing.T, p *prometheus, hitRatio func(model string, second int64) float64) {
	var file struct {
		Groups []struct {
			Rules []struct{ Record, Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(readFile(t, filepath.Join(b.dir, "rules", "recording-rules.yaml"))), &file); err != nil || len(file.Groups[0].Rules) != 17 {
		t.Fatalf("the rules read as %v, %v", file, err)
	}
	rows := b.table(t, "audit/recorded.csv")
	for _, rule := range file.Groups[0].Rules {
		answers, known := p.over(rule.Expr, b.Start, b.End, (b.End-b.Start)/(b.Scrapes-1)), 0
		for _, row := range rows {
			theirs := math.NaN()
			for _, s := range answers {
				if value, ok := s.values[b.Start+int64(numberIn(row, "time_s"))]; ok && (len(s.labels) == 0 || s.labels["model_name"] == row["model_name"]) {
					theirs = value
				}
			}
			if theirs > 0 {
				known++
			}
			ours := numberIn(row, rule.Record)
			if hitRatio != nil && rule.Record == "llm:prefix_cache:hit_ratio5m" {
				ours = hitRatio(row["model_name"], int64(numberIn(row, "time_s")))
			}
			if !agree(ours, theirs) {
				t.Errorf("%s of %q at %s s: the audit has %v, and Prometheus %v", rule.Record, row["model_name"], row["time_s"], ours, theirs)
				break
			}
		}
		if known < len(rows)/10 {
			t.Errorf("%s is positive in only %d of %d rows", rule.Record, known, len(rows))
		}
	}
}

func (b backfilled) checkPercentiles(t *testing.T, p *prometheus) {
	families := map[string]string{
		"ttft": "time_to_first_token", "itl": "inter_token_latency", "e2e": "e2e_request_latency",
		"queue": "request_queue_time", "prefill": "request_prefill_time", "decode": "request_decode_time",
	}
	for _, row := range b.table(t, "audit/percentiles.csv") {
		query := fmt.Sprintf(`histogram_quantile(%s/100, sum by (le) (vllm:%s_seconds_bucket{model_name=~".*%s"}))`,
			row["percentile"], families[row["latency"]], strings.TrimSuffix(row["tenant"], "all tenants"))
		if theirs := p.over(query, b.End, b.End, 1)[0].values[b.End]; !agree(numberIn(row, "histogram_quantile_s"), theirs) {
			t.Errorf("%s is %v, and the audit has %s", query, theirs, row["histogram_quantile_s"])
		}
	}
}

func (b backfilled) checkTotals(t *testing.T, p *prometheus) {
	want := map[string]float64{}
	for _, row := range b.table(t, "export/requests.csv") {
		want["harness_requests_"+row["status"]+"_total"]++
		if row["first_token_s"] != "" {
			want["vllm:prompt_tokens_total"] += numberIn(row, "input_tokens")
			want["vllm:time_to_first_token_seconds_sum"] += numberIn(row, "first_token_s") - numberIn(row, "arrival_s")
		}
		if row["status"] == "finished" {
			want["vllm:request_success_total"]++
			want["vllm:request_generation_tokens_sum"] += numberIn(row, "output_tokens")
			want["vllm:e2e_request_latency_seconds_sum"] += numberIn(row, "finish_s") - numberIn(row, "arrival_s")
		}
	}
	for name, total := range want {
		if got := p.over("sum(last_over_time("+name+"[12h]))", b.End, b.End, 1)[0].values[b.End]; !agree(got, total) {
			t.Errorf("%s ends at %v, and requests.csv adds up to %v", name, got, total)
		}
	}
}

// queries returns those of the dashboard.
func (b backfilled) queries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(b.dir, "rules", "dashboard.json"))), &dashboard); err != nil || len(dashboard.Panels) != 11 {
		t.Fatalf("the dashboard reads as %v, %v", dashboard, err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	return queries
}

func (b backfilled) checkDashboard(t *testing.T, p *prometheus) {
	for _, query := range b.queries(t) {
		for _, chosen := range []string{"sim-llama-3-8b-steady", "(sim-llama-3-8b-steady|sim-llama-3-8b-saturated)"} {
			at := b.Start + 100
			if found := p.over(strings.ReplaceAll(query, "$model", chosen), at, at, 1); len(found) == 0 || math.IsNaN(found[0].values[at]) {
				t.Errorf("%s gives %v for %s", query, found, chosen)
			}
		}
	}
}

func TestPrometheusScrapesServe(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "prometheus")
	if runtime.GOOS == "windows" {
		t.Skip("needs an interrupt signal")
	}
	study, rules := filepath.Join(testenv.Root(t), "configs", "tenants.yaml"), t.TempDir()
	harness(t, "metrics", "rules", "--set", "telemetry.scrape_interval_s=1", "--no-report", "--out", rules)
	server := exec.Command("harness", "metrics", "serve", study, "--listen", ":0", "--speed", "60", "--loop", "--json",
		"--set", "workload.duration_s=60", "--set", "workload.tenants.steady.name="+strconv.Quote(awkwardName))
	stdout, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Process.Kill() }()
	var said struct{ URL string }
	if err := json.NewDecoder(bufio.NewReader(stdout)).Decode(&said); err != nil || !strings.HasPrefix(said.URL, "http://127.0.0.1:") {
		t.Fatalf("it serves at %q: %v", said.URL, err)
	}
	p := startPrometheus(t, t.TempDir(), fmt.Sprintf("{global: {scrape_interval: 1s}, rule_files: [%q], scrape_configs: [{job_name: vllm, static_configs: [{targets: [%q]}]}]}",
		filepath.Join(rules, "rules.yaml"), strings.TrimSuffix(strings.TrimPrefix(said.URL, "http://"), "/metrics")))

	deadline := time.Now().Add(2 * time.Minute)
	for _, query := range []string{
		`llm:ttft:p95_5m{model_name="sim-llama-3-8b-saturated"} > 10`,
		`ALERTS{alertname="LLMTTFTErrorBudgetFastBurn", alertstate="firing", model_name="sim-llama-3-8b-saturated"}`,
		`rate(vllm:time_to_first_token_seconds_bucket{le="1.0"}[1m]) > 0`,
		fmt.Sprintf("harness_requests_finished_total{tenant=%q} > 300", awkwardName), // one run has about 108
		"sum(resets(vllm:generation_tokens_total[5m])) == 0",
		"min_over_time(up[5m]) == 1",
	} {
		for len(p.over(query, time.Now().Unix(), time.Now().Unix(), 1)) == 0 {
			if time.Now().After(deadline) {
				t.Fatalf("%s has no result", query)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	response, err := http.Get(said.URL)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, response.Body)
	response.Body.Close()
	if kind := response.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") {
		t.Errorf("a browser would read the page as %s", kind)
	}
	if err := server.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := server.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
