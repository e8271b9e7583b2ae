package autoscale

import "slices"

// The windows of WVA's queries, in seconds.
const (
	shortWindow = 60
	longWindow  = 300
)

// A Sample is one scrape of one replica.
type Sample struct {
	ID               int
	Running, Waiting int
	KVUsage          float64
	Counters
}

// Counters are a replica's totals since it started.
type Counters struct {
	Dispatched                float64 // requests that the router sent it
	FirstTokens, TTFT         float64 // their number, and the seconds that they took
	PrefixQueries, PrefixHits float64 // tokens

	// Of the requests that finished.
	Completed, Input, Output float64
	Decode, Inference        float64 // seconds to the last token, from the first and from admission
}

// A Monitor plays Prometheus for one pool: it keeps recent scrapes and answers the autoscalers' queries.
// The zero value is empty.
type Monitor struct {
	series               []series
	queued, queuedTokens int
}

type series struct {
	id      int
	born    float64 // its first scrape
	times   []float64
	samples []Sample
}

// Scrape stores a sample of each ready replica, in order of ID, and the gateway's queue. Other replicas are forgotten.
func (m *Monitor) Scrape(now float64, samples []Sample, queued, queuedTokens int) {
	m.queued, m.queuedTokens = queued, queuedTokens
	for i, sample := range samples {
		for i < len(m.series) && m.series[i].id != sample.ID {
			m.series = slices.Delete(m.series, i, i+1)
		}
		if i == len(m.series) {
			m.series = append(m.series, series{id: sample.ID, born: now})
		}
		s := &m.series[i]
		old := s.since(now - longWindow)
		s.times, s.samples = append(s.times[old:], now), append(s.samples[old:], sample)
	}
	m.series = m.series[:len(samples)]
}

// Forget drops a replica that has been removed.
func (m *Monitor) Forget(id int) {
	m.series = slices.DeleteFunc(m.series, func(s series) bool { return s.id == id })
}

// since returns the index of the first sample after a moment. As in Prometheus, a window is open at its start.
func (s *series) since(from float64) int {
	i, found := slices.BinarySearch(s.times, from)
	if found {
		i++
	}
	return i
}

// gain returns the counters at both ends of a window, and the seconds between. Those of a replica that first appeared
// within the window count from zero over all of it, so that the rates of a pool add up when it grows.
func (s *series) gain(now, window float64) (first, last Counters, seconds float64) {
	i, n := min(s.since(now-window), len(s.times)-1), len(s.times)-1
	if s.born > now-window {
		return Counters{}, s.samples[n].Counters, window
	}
	return s.samples[i].Counters, s.samples[n].Counters, s.times[n] - s.times[i]
}

func per(amount, of float64) float64 {
	if of > 0 {
		return amount / of
	}
	return 0
}

// Observe fills in the parts of an observation that come from scrapes, as of its Now.
func (m *Monitor) Observe(o *Observation) {
	o.Replicas, o.Queued, o.QueuedTokens = o.Replicas[:0], m.queued, m.queuedTokens
	var queries, hits float64
	for i := range m.series {
		s := &m.series[i]
		latest := s.samples[len(s.samples)-1]
		r := Reading{ID: s.id, Running: latest.Running, Waiting: latest.Waiting, KVUsage: latest.KVUsage}
		for _, sample := range s.samples[s.since(o.Now-shortWindow):] {
			r.PeakWaiting, r.PeakKVUsage = max(r.PeakWaiting, sample.Waiting), max(r.PeakKVUsage, sample.KVUsage)
		}
		a, b, seconds := s.gain(o.Now, shortWindow)
		completed := b.Completed - a.Completed
		r.ArrivalRate, r.CompletionRate = per(b.Dispatched-a.Dispatched, seconds), per(completed, seconds)
		r.TTFT, r.ITL = per(b.TTFT-a.TTFT, b.FirstTokens-a.FirstTokens), per(b.Decode-a.Decode, b.Output-a.Output-completed)
		r.Inference = per(b.Inference-a.Inference, completed)

		a, b, _ = s.gain(o.Now, longWindow)
		r.Input, r.Output = per(b.Input-a.Input, b.Completed-a.Completed), per(b.Output-a.Output, b.Completed-a.Completed)
		queries, hits = queries+b.PrefixQueries-a.PrefixQueries, hits+b.PrefixHits-a.PrefixHits
		o.Replicas = append(o.Replicas, r)
	}
	o.HitRate = per(hits, queries)
}

// A history holds recent values, for their extremes over a window.
type history []point

type point struct{ at, value float64 }

// add appends a value, and keeps only those of the last window seconds, itself included.
func (h *history) add(now, value, window float64) {
	for len(*h) > 0 && (*h)[0].at <= now-window {
		*h = (*h)[1:]
	}
	*h = append(*h, point{now, value})
}

func (h history) extremes() (low, high float64) {
	low, high = h[0].value, h[0].value
	for _, p := range h {
		low, high = min(low, p.value), max(high, p.value)
	}
	return low, high
}

// hold adds a value and returns the largest of the window.
func (h *history) hold(now, value, window float64) float64 {
	h.add(now, value, window)
	_, high := h.extremes()
	return high
}
