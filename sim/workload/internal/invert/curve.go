// Package invert draws from distributions by their inverse CDF, quickly, and knows the moments of what it draws.
package invert

import "math"

// A Curve is a tabulated quantile function.
//
// With v = min(u, 1-u), each octave of v is cut into equal cells, so cells shrink towards both tails, and a cubic
// stands in for the function on each. The bits of v give the cell without a search. Beyond the last octave, and in
// any cell where the cubic is not accurate, the function itself is called.
type Curve struct {
	exact func(float64) float64
	cells [2][curveCells][4]float64 // by side and cell; NaN marks a cell that is not accurate
}

const (
	octaves    = 14
	cellBits   = 5
	curveCells = octaves << cellBits
	withinBits = 52 - cellBits
	firstCell  = (1022 - octaves) << cellBits // the leading bits of 2^-(octaves+1)
)

// NewCurve tabulates a quantile function to within 1e-6 of its value plus 1e-8 of scale.
func NewCurve(quantile func(float64) float64, scale float64) *Curve {
	c := &Curve{exact: quantile}
	for side := range c.cells {
		for i := range c.cells[side] {
			from := math.Float64frombits(uint64(firstCell+i) << withinBits)
			to := math.Float64frombits(uint64(firstCell+i+1) << withinBits)
			at := func(t float64) float64 {
				v := from + t*(to-from)
				if side == 1 {
					v = 1 - v
				}
				return quantile(v)
			}
			// Newton's forward differences on t = 0, 1/3, 2/3, 1, expanded into powers of t.
			y0, y1, y2, y3 := at(0), at(1.0/3), at(2.0/3), at(1)
			d1, d2, d3 := y1-y0, y2-2*y1+y0, y3-3*y2+3*y1-y0
			cell := [4]float64{y0, 3*d1 - 1.5*d2 + d3, 4.5 * (d2 - d3), 4.5 * d3}
			const worst = 0.127 // where the error of such a cubic peaks
			if want := at(worst); !(math.Abs(cubic(&cell, worst)-want) <= 0.5e-6*math.Abs(want)+0.5e-8*scale) {
				cell[0] = math.NaN()
			}
			c.cells[side][i] = cell
		}
	}
	return c
}

// At returns the quantile of u in (0, 1).
func (c *Curve) At(u float64) float64 {
	bits := math.Float64bits(min(u, 1-u)) // a minimum of floats compiles to no branch, which would be a coin toss
	if i := bits>>withinBits - firstCell; i < curveCells {
		t := math.Float64frombits(1023<<52|bits&(1<<withinBits-1)<<cellBits) - 1 // the place within the cell
		if x := cubic(&c.cells[int(2*u)&1][i], t); !math.IsNaN(x) {
			return x
		}
	}
	return c.exact(u)
}

func cubic(c *[4]float64, t float64) float64 { return c[0] + t*(c[1]+t*(c[2]+t*c[3])) }
