package study

import (
	"cmp"
	"strings"

	"harness/sim"
	"harness/sim/settings"
)

const formatVersion = 1

// decode reads a document into a Config, checks the keys that belong to no simulator, and fills in their defaults.
func decode(doc *settings.Value, name string) (*Config, error) {
	c := new(Config)
	if v, ok := doc.Find("format_version"); ok && v.Decode(&c.FormatVersion) == nil && c.FormatVersion > formatVersion {
		return nil, doc.Locate(settings.Errorf("format_version", "is %d, but this program reads up to %d; install a newer one", c.FormatVersion, formatVersion))
	}
	if err := doc.Decode(c); err != nil {
		return nil, err
	}
	c.FormatVersion = formatVersion
	c.Name = cmp.Or(c.Name, name)
	c.Seed = cmp.Or(c.Seed, new(int64(1)))
	c.Alpha = cmp.Or(c.Alpha, 0.05)
	c.Adjust = cmp.Or(c.Adjust, "holm")
	if len(c.Streams) == 0 {
		c.Streams = []string{"common"}
	}
	return c, doc.Locate(cmp.Or(c.Warmup.complete(), c.Replications.complete(c.Antithetic)))
}

func (w *Warmup) complete() error {
	switch {
	case w.Requests == nil:
		w.Method, w.Pilots = "mser", cmp.Or(w.Pilots, 10)
	case w.Method != "" || w.Pilots != 0:
		return settings.Errorf("warmup", "gives both a number of requests and a method; keep one")
	}
	return nil
}

func (r *Replications) complete(antithetic bool) error {
	switch {
	case r.Precision == 0 && (r.Min != 0 || r.Max != 0 || r.Metric != ""):
		return settings.Errorf("replications", "min, max and metric need a precision, as in {precision: 0.05, max: 200}")
	case r.Precision == 0:
		r.Count = cmp.Or(r.Count, 10)
	case r.Count != 0:
		return settings.Errorf("replications", "gives both a count and a precision; keep one, as in {precision: 0.05, max: 200}")
	case r.Max == 0:
		return settings.Errorf("replications", "a precision needs a max, as in {precision: 0.05, max: 200}")
	case r.Min > r.Max:
		return settings.Errorf("replications", "min %d is above max %d; raise max", r.Min, r.Max)
	default:
		r.Min = cmp.Or(r.Min, min(20, r.Max))
	}
	if antithetic && (r.Count%2 != 0 || r.Min%2 != 0 || r.Max%2 != 0) {
		return settings.Errorf("replications", "antithetic runs come in pairs; give even numbers")
	}
	return nil
}

// limits returns the latencies within which a request is good: goodput, or else the loosest limit that slo sets on each.
func (c *Config) limits() sim.Limits {
	if c.Goodput != nil {
		return *c.Goodput
	}
	var l sim.Limits
	slots := map[string]*float64{"ttft": &l.TTFT, "tpot": &l.TPOT, "e2e": &l.E2E}
	for metric, limit := range c.SLO {
		if latency, _, _ := strings.Cut(metric, "_"); slots[latency] != nil && !strings.Contains(metric, "@") {
			*slots[latency] = max(*slots[latency], limit)
		}
	}
	return l
}
