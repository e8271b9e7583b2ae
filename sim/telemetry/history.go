package telemetry

import "math"

// A history holds the latest scrapes of some counters of one replica. Scrapes are evenly spaced and none is missed.
type history struct {
	width int
	first int       // the number of the oldest scrape that is held
	rows  []float64 // row after row
}

func (h *history) len() int { return len(h.rows) / h.width }

// add appends scrape n, and keeps at most so many before it.
func (h *history) add(n int, row []float64, before int) {
	h.width = len(row)
	h.rows = append(h.rows, row...)
	if h.len() > before+1 {
		h.rows = h.rows[h.width:]
	}
	h.first = n + 1 - h.len()
}

// rate is PromQL's rate of a column at the moment of scrape now, or NaN with fewer than two samples. As in
// Prometheus 2, the window includes both ends. The rise from the first sample to the last is stretched to the window's
// edges, but by half an interval only if an edge is 1.1 intervals away or more, and never back beyond the counter's zero.
func (h *history) rate(c column, now int, interval float64, w window) float64 {
	from, to := max(h.first, now-int(w.seconds/interval)), h.first+h.len()-1
	if to <= from {
		return math.NaN()
	}
	start := h.rows[(from-h.first)*h.width+int(c)]
	rise := h.rows[(to-h.first)*h.width+int(c)] - start
	sampled := float64(to-from) * interval
	before, after := w.seconds-float64(float64(now-from)*interval), float64(now-to)*interval
	if rise > 0 {
		before = min(before, sampled*(start/rise))
	}
	stretched := sampled
	for _, gap := range [...]float64{before, after} {
		if gap >= 1.1*interval {
			gap = interval / 2
		}
		stretched += gap
	}
	return rise * (stretched / sampled / w.seconds)
}
