package telemetry

import (
	"maps"
	"math"
	"slices"
)

// A Latency holds the observations of one of vLLM's histograms both in its buckets and one by one. Gaps between tokens
// are so many that they are kept to the microsecond.
type Latency struct {
	buckets histogram
	grain   float64         // observations are rounded to multiples of it, unless it is 0
	times   map[float64]int // how often each was observed
	sorted  []float64       // the keys, once they are asked for
}

func newLatency(bounds []float64, grain float64) *Latency {
	return &Latency{buckets: newHistogram(bounds), grain: grain, times: map[float64]int{}}
}

func (l *Latency) add(seconds float64, times int) {
	l.buckets.observe(seconds, times)
	if l.grain > 0 {
		seconds = math.Round(seconds/l.grain) / (1 / l.grain)
	}
	l.times[seconds] += times
}

func (l *Latency) merge(other *Latency) {
	for i, n := range other.buckets.counts {
		l.buckets.counts[i] += n
	}
	l.buckets.count += other.buckets.count
	l.buckets.sum += other.buckets.sum
	for seconds, n := range other.times {
		l.times[seconds] += n
	}
}

// Count returns the number of observations.
func (l *Latency) Count() int { return int(l.buckets.count) }

// Mean returns the sum over the count, which a dashboard has exactly. It is NaN without observations.
func (l *Latency) Mean() float64 { return l.buckets.sum / l.buckets.count }

// Exact returns the q-quantile of the observations, interpolated at position q·(n−1) as NumPy does. It is NaN without any.
func (l *Latency) Exact(q float64) float64 {
	if l.sorted == nil {
		l.sorted = slices.Sorted(maps.Keys(l.times))
	}
	whole, fraction := math.Modf(q * (l.buckets.count - 1))
	upTo := 0
	for i, x := range l.sorted {
		switch upTo += l.times[x]; {
		case upTo == int(whole)+1 && fraction > 0:
			return x + float64(fraction*(l.sorted[i+1]-x))
		case upTo > int(whole):
			return x
		}
	}
	return math.NaN()
}

// Shown returns what histogram_quantile gives for the same observations.
func (l *Latency) Shown(q float64) float64 {
	return bucketQuantile(q, l.buckets.bounds, l.buckets.appendCumulative(nil))
}

// Bucket returns the bounds (low, high] of the bucket that holds the q-quantile. Beyond the last, high is +Inf.
// Both are NaN without observations.
func (l *Latency) Bucket(q float64) (low, high float64) {
	if l.Count() == 0 {
		return math.NaN(), math.NaN()
	}
	edges := slices.Concat([]float64{0}, l.buckets.bounds, []float64{math.Inf(1)})
	i, _ := slices.BinarySearch(l.buckets.appendCumulative(nil), q*l.buckets.count)
	return edges[i], edges[i+1]
}

// Within returns the share of observations in the buckets up to a bound, as a ratio of two series gives it.
func (l *Latency) Within(bound float64) float64 {
	i, found := slices.BinarySearch(l.buckets.bounds, bound)
	if !found {
		return math.NaN()
	}
	return l.buckets.appendCumulative(nil)[i] / l.buckets.count
}
