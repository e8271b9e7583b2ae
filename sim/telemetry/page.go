package telemetry

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A label's value is plain text.
type label struct{ name, value string }

// A page writes samples as vLLM's Python client does: labels in alphabetical order, and whole numbers with ".0".
// Go's client writes le="1" in the text format, which Prometheus 2 takes for another series than le="1.0".
type page struct {
	text        []byte
	openMetrics bool
	headers     bool
	stamp       string // " 1767225600", or "" for none
	samples     int
	countOnly   bool
}

func (p *page) header(name, kind, help string) {
	if !p.headers {
		return
	}
	if p.openMetrics && kind == counter {
		name = strings.TrimSuffix(name, "_total")
	}
	p.text = append(p.text, "# HELP "+name+" "+help+"\n# TYPE "+name+" "+kind+"\n"...)
}

func (p *page) sample(name string, value float64, labels []label, more ...label) {
	if p.samples++; p.countOnly {
		return
	}
	var room [8]label
	all := append(append(room[:0], labels...), more...)
	slices.SortFunc(all, func(a, b label) int { return strings.Compare(a.name, b.name) })
	b, separator := append(p.text, name...), byte('{')
	for _, l := range all {
		b = append(append(append(b, separator), l.name...), '=', '"')
		b, separator = append(appendEscaped(b, l.value), '"'), ','
	}
	if len(all) > 0 {
		b = append(b, '}')
	}
	p.text = append(append(appendFloat(append(b, ' '), value), p.stamp...), '\n')
}

func (p *page) histogram(name string, h *histogram, labels []label) {
	if p.countOnly {
		p.samples += len(h.counts) + 2
		return
	}
	bucket, total := name+"_bucket", 0.0
	for i, n := range h.counts {
		le := "+Inf"
		if i < len(h.bounds) {
			le = pythonFloat(h.bounds[i])
		}
		total += n
		p.sample(bucket, total, labels, label{"le", le})
	}
	p.sample(name+"_count", h.count, labels)
	p.sample(name+"_sum", h.sum, labels)
}

// appendEscaped writes a label's value. Prometheus refuses a whole page for one byte that is NUL or not UTF-8.
func appendEscaped(b []byte, value string) []byte {
	for _, r := range value {
		switch r {
		case '\\', '"':
			b = append(b, '\\', byte(r))
		case '\n':
			b = append(b, '\\', 'n')
		case 0:
			b = append(b, "\uFFFD"...)
		default:
			b = append(b, string(r)...)
		}
	}
	return b
}

// appendFloat writes 0.25, 1.0, 5000.0, and from a million 1e+06.
func appendFloat(b []byte, x float64) []byte {
	if math.Abs(x) >= 1e6 {
		return strconv.AppendFloat(b, x, 'e', -1, 64)
	}
	start := len(b)
	if b = strconv.AppendFloat(b, x, 'f', -1, 64); !bytes.ContainsRune(b[start:], '.') {
		b = append(b, ".0"...)
	}
	return b
}

func pythonFloat(x float64) string { return string(appendFloat(nil, x)) }
