package telemetry

import (
	"math"
	"slices"
)

// vLLM's bucket bounds, in seconds or tokens. They are never changed.
var (
	ttftBounds    = []float64{0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560}
	gapBounds     = []float64{0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80}
	requestBounds = []float64{0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680}
	sampleBounds  = []float64{1, 2, 5, 10, 20}
	stepBounds    = []float64{1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384}
)

// tokenBounds returns 1, 2, 5, 10, 20, ... up to the longest request that a server takes.
func tokenBounds(maxModelLen int) (bounds []float64) {
	for decade := 1; ; decade *= 10 {
		for _, lead := range []int{1, 2, 5} {
			if lead*decade > maxModelLen {
				return bounds
			}
			bounds = append(bounds, float64(lead*decade))
		}
	}
}

// A histogram counts observations by the first bound that is not below them.
type histogram struct {
	bounds     []float64
	counts     []float64 // not cumulative; the last is beyond every bound
	count, sum float64
}

func newHistogram(bounds []float64) histogram {
	return histogram{bounds: bounds, counts: make([]float64, len(bounds)+1)}
}

func (h *histogram) observe(x float64, times int) {
	i, _ := slices.BinarySearch(h.bounds, x)
	n := float64(times)
	h.counts[i] += n
	h.count += n
	h.sum += float64(x * n)
}

// appendCumulative appends the values of the bucket series, +Inf last.
func (h *histogram) appendCumulative(to []float64) []float64 {
	total := 0.0
	for _, n := range h.counts {
		total += n
		to = append(to, total)
	}
	return to
}

// bucketQuantile is PromQL's histogram_quantile for 0 < q ≤ 1. With rank = q·n, and the first bucket (lo, hi] whose
// cumulative count reaches the rank, it is
//
//	lo + (hi − lo)·(rank − count up to lo)/(count within the bucket).
//
// It is the last bound if the rank lies beyond it, and NaN without observations. Counts that fall are raised in place.
func bucketQuantile(q float64, bounds, cumulative []float64) float64 {
	for i := 1; i < len(cumulative); i++ {
		cumulative[i] = max(cumulative[i], cumulative[i-1])
	}
	rank := q * cumulative[len(bounds)]
	if !(rank > 0) {
		return math.NaN()
	}
	lo, below := 0.0, 0.0
	for i, hi := range bounds {
		if cumulative[i] >= rank {
			return lo + float64((hi-lo)*((rank-below)/(cumulative[i]-below)))
		}
		lo, below = hi, cumulative[i]
	}
	return lo
}
