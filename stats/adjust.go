package stats

import (
	"cmp"
	"math"
	"slices"
)

// Bonferroni returns min(1, m·p) for each of a family of m p-values. A NaN stays NaN and is not counted.
func Bonferroni(p []float64) []float64 {
	m := float64(len(tested(p)))
	adjusted := make([]float64, len(p))
	for i, v := range p {
		adjusted[i] = min(1, m*v)
	}
	return adjusted
}

// Holm returns the step-down adjusted p-values in input order: the i-th smallest of m is multiplied by m-i+1, and the
// results are made to rise. A NaN stays NaN and is not counted.
func Holm(p []float64) []float64 {
	order := tested(p)
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	adjusted := slices.Clone(p)
	var floor float64
	for rank, i := range order {
		floor = max(floor, min(1, float64(len(order)-rank)*p[i]))
		adjusted[i] = floor
	}
	return adjusted
}

// tested returns the indices of the p-values that exist.
func tested(p []float64) []int {
	indices := make([]int, 0, len(p))
	for i, v := range p {
		if !math.IsNaN(v) {
			indices = append(indices, i)
		}
	}
	return indices
}
