package telemetry

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/latency"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(args ...any)
	Errorf(format string, args ...any)
}

func must[T any](value T, err error) func(t tester) T {
	return func(t tester) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// stepping returns an engine whose steps take equally long and do not overlap, on a GPU of 100 to 300 W.
func stepping(seconds float64) engine.Config {
	c := engine.Config{AsyncScheduling: new(false), NumGPUBlocks: 1000}
	c.Latency.Step, c.Latency.GPU = seconds, latency.GPU{Name: "mine", IdleWatts: 100, PeakWatts: 300}
	return c
}

func newEngine(t tester, c engine.Config) *engine.Engine {
	return must(engine.New(c, engine.Environment{}))(t)
}

type request struct {
	at                    float64
	input, output, tenant int32
}

func runOf(requests ...request) sim.Run {
	w := &sim.Workload{}
	for _, q := range requests {
		w.Arrival, w.Input, w.Output, w.Tenant = append(w.Arrival, q.at), append(w.Input, q.input), append(w.Output, q.output), append(w.Tenant, q.tenant)
	}
	return sim.Run{Workload: w}
}

// pages plays a run and returns the text of every scrape.
func pages(t tester, x *Exporter, run sim.Run, every float64, n Names) (texts []string, out *sim.Outcomes) {
	out = must(x.Play(run, every, func() error {
		var b bytes.Buffer
		err := x.WritePage(&b, n)
		texts = append(texts, b.String())
		return err
	}))(t)
	return texts, out
}

// parse reads a page with Prometheus's own parser.
func parse(t tester, text string) map[string]*dto.MetricFamily {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	return must(parser.TextToMetricFamilies(strings.NewReader(text)))(t)
}

// samples calls visit for each series of a page, as it is spelled there.
func samples(text string, visit func(series string, value float64)) {
	for line := range strings.Lines(text) {
		if cut := strings.LastIndexByte(line, ' '); line[0] != '#' && cut > 0 {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			visit(line[:cut], value)
		}
	}
}

// total adds up the series of a name whose labels contain a text. It is NaN if there are none.
func total(text, name, labels string) float64 {
	sum := math.NaN()
	samples(text, func(series string, value float64) {
		if own, rest, _ := strings.Cut(series, "{"); own == name && strings.Contains(rest, labels) {
			sum = addKnown(sum, value)
		}
	})
	return sum
}

func near(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func newRules(t testing.TB, c Config) *Rules { return must(NewRules(c))(t) }
