package invert

import "math/bits"

// Finite draws an index from cumulative probabilities. A guide table, with a starting point for each slice of
// (0, 1), makes the search take about one step.
type Finite struct {
	cumulative []float64 // ends with a value above 1
	guide      []int32
}

// NewFinite takes over a non-decreasing CDF. A uniform above its last value gives the index len(cdf).
func NewFinite(cdf []float64) *Finite {
	slices := min(max(4<<bits.Len(uint(len(cdf))), 256), 1<<16)
	f := &Finite{cumulative: append(cdf, 2), guide: make([]int32, slices)}
	i := 0
	for j := range f.guide {
		for f.cumulative[i] <= float64(j)/float64(slices) {
			i++
		}
		f.guide[j] = int32(i)
	}
	return f
}

// Weighted returns a Finite whose indexes are drawn in proportion to weights, which must have a positive sum.
func Weighted(weights []float64) *Finite {
	cdf, sum := make([]float64, len(weights), len(weights)+1), 0.0
	for i, w := range weights {
		sum += w
		cdf[i] = sum
	}
	for i := range cdf {
		cdf[i] /= sum
	}
	return NewFinite(cdf)
}

// At returns the first index whose cumulative probability reaches u in (0, 1).
func (f *Finite) At(u float64) int {
	i := int(f.guide[int(u*float64(len(f.guide)))])
	for f.cumulative[i] < u {
		i++
	}
	return i
}
