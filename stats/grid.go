package stats

import "math"

// A grid is the combinations of some of a design's factors, the last varying fastest. Its transform replaces one
// value per combination by as many orthonormal contrasts, each of which belongs to one term of the analysis.
type grid struct {
	factors []int   // indices into the design
	levels  []int   // per factor, at least 2
	offsets []int   // per combination, its share of the index of a cell of the design
	terms   [][]int // per set of factors, as a bit mask, the positions of its contrasts; the empty set is the total
}

// newGrid lays out the factors that are within, or those that are not.
func newGrid(design []Factor, within bool) grid {
	g := grid{offsets: []int{0}}
	masks := []int{0}
	stride := 1
	for _, f := range design {
		stride *= f.Levels
	}
	for i, f := range design {
		stride /= f.Levels
		if f.Within != within || f.Levels == 1 {
			continue
		}
		var offsets, longer []int
		for at, offset := range g.offsets {
			for level := range f.Levels {
				offsets = append(offsets, offset+level*stride)
				longer = append(longer, masks[at]|min(level, 1)<<len(g.factors))
			}
		}
		g.offsets, masks = offsets, longer
		g.factors, g.levels = append(g.factors, i), append(g.levels, f.Levels)
	}
	g.terms = make([][]int, 1<<len(g.factors))
	for at, mask := range masks {
		g.terms[mask] = append(g.terms[mask], at)
	}
	return g
}

func (g grid) size() int { return len(g.offsets) }

// members returns the design's factors in a mask.
func (g grid) members(mask int) []int {
	var members []int
	for bit, factor := range g.factors {
		if mask>>bit&1 == 1 {
			members = append(members, factor)
		}
	}
	return members
}

// transform applies Helmert's contrasts along every factor, in place. x has a row of the given width per combination.
// Along a factor, position 0 becomes the scaled sum, and position j compares level j with the mean of those before it.
func (g grid) transform(x []float64, width int) {
	run := len(x)
	for _, levels := range g.levels {
		stride := run / levels
		for start := 0; start < g.size()*width; start += run {
			mean := x[start : start+stride]
			for j := 1; j < levels; j++ {
				row := x[start+j*stride:][:stride]
				share := 1 / float64(j+1)
				norm := math.Sqrt(float64(j) * share)
				for i := range mean {
					step := row[i] - mean[i]
					mean[i] += step * share
					row[i] = step * norm
				}
			}
			norm := math.Sqrt(float64(levels))
			for i := range mean {
				mean[i] *= norm
			}
		}
		run = stride
	}
}

// boxDF returns tr(TV)²/tr(TVTV), the degrees of freedom that Box's approximation gives to the term with projection T
// when the combinations' means have the variances V. spectrum is the transform of V, in which the elementwise square
// of T is diagonal.
func (g grid) boxDF(mask int, spectrum []float64) float64 {
	df := float64(len(g.terms[mask]))
	if df == 1 {
		return 1
	}
	var square float64
	for sub := mask; ; sub = (sub - 1) & mask {
		weight := 1.0
		for bit, levels := range g.levels {
			switch {
			case sub>>bit&1 == 1:
				weight *= 1 - 2/float64(levels)
			case mask>>bit&1 == 1:
				weight *= 1 - 1/float64(levels)
			default:
				weight /= float64(levels)
			}
		}
		for _, at := range g.terms[sub] {
			square += weight * spectrum[at] * spectrum[at]
		}
		if sub == 0 {
			break
		}
	}
	return df * df * spectrum[0] * spectrum[0] / float64(g.size()) / square
}
