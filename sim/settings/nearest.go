package settings

import (
	"math"
	"strings"
)

// Nearest returns the valid name that is fewest edits from name, or "" if there are none.
// A name that contains the other counts as close, so that "rate" finds "arrival_rate".
func Nearest(name string, valid []string) string {
	const longest = 200 // bounds the work on absurd input
	name = strings.ToLower(name[:min(len(name), longest)])
	best, least := "", math.Inf(1)
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		cost := float64(editDistance(name, lower))
		if min(len(name), len(lower)) >= 3 && (strings.Contains(lower, name) || strings.Contains(name, lower)) {
			cost = min(cost, 1+cost/longest)
		}
		if cost < least {
			best, least = candidate, cost
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
