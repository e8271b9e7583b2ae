package figures

import (
	"image/color"
	"math"
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

func translucent(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(255 * opacity)
	return c
}

// These are never changed.
var (
	white = rgb(0xffffff)
	ink   = rgb(0x1c2127)
	slate = rgb(0x4a525c)
	grey  = rgb(0x99a0a8)

	titleText = textStyle{11, true, ink}
	panelText = textStyle{9, true, ink}
	labelText = textStyle{9, false, ink}
	tickText  = textStyle{8, false, rgb(0x333a42)}
	smallText = textStyle{7.5, false, slate}

	axisPen = pen{colour: slate, width: 0.6}
	gridPen = pen{colour: rgb(0xe4e7ea), width: 0.5}
	markPen = pen{slate, 0.8, []float64{3, 2.5}}

	// Okabe and Ito's colours without their yellow, which is faint on white, then three of Paul Tol's.
	palette = []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x999933, 0x882255, 0x000000}

	// Samples of viridis, and of ColorBrewer's red-blue scale for values of both signs.
	sequential = []uint32{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}
	diverging  = []uint32{0x2166ac, 0x67a9cf, 0xd1e5f0, 0xf7f7f7, 0xfddbc7, 0xef8a62, 0xb2182b}
)

// shade interpolates a colour scale at t in [0, 1].
func shade(stops []uint32, t float64) color.NRGBA {
	t = clamp(t, 0, 1) * float64(len(stops)-1)
	i := min(int(t), len(stops)-2)
	a, b := rgb(stops[i]), rgb(stops[i+1])
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (t-float64(i))*(float64(b)-float64(a)))) }
	return color.NRGBA{mix(a.R, b.R), mix(a.G, b.G), mix(a.B, b.B), 255}
}

// A look is what tells one series from another.
type look struct {
	pen
	marker int
}

// looks numbers the names of the series that share a legend.
type looks map[string]int

func newLooks(series []Series) looks {
	l := looks{}
	for _, s := range series {
		if _, known := l[s.Name]; !known && s.Name != "" && !s.Muted {
			l[s.Name] = len(l)
		}
	}
	return l
}

func (l looks) of(s Series) look {
	i := l[s.Name]
	k := look{pen{colour: rgb(palette[i%len(palette)]), width: 1.4}, i}
	switch {
	case s.Muted:
		k.colour, k.width = grey, 1
	case s.Name == "" && len(l) > 0:
		k.colour = slate // so that it is not taken for the first entry of the legend
	}
	if len(s.Y) > 600 {
		k.width *= 0.75
	}
	if s.Dashed {
		k.dashes = []float64{4.5, 3}
	} else if round := i / len(palette); round > 0 {
		k.dashes = []float64{0.3, 2.5, float64(3*round - 2), 2.5} // the colours have run out
	}
	return k
}

// outline returns a marker of about the area of a circle of radius r. There are seven, against ten colours.
func outline(marker int, at point, r float64) []point {
	form := [...]struct {
		corners           int
		turn, size, inner float64 // inner is the relative radius of every second corner
	}{{16, 0, 1, 1}, {4, 45, 1.25, 1}, {3, -90, 1.42, 1}, {4, 0, 1.3, 1}, {3, 90, 1.42, 1}, {10, -90, 1.5, 0.5}, {3, 0, 1.42, 1}}[marker%7]
	points := make([]point, form.corners)
	for i := range points {
		sin, cos := math.Sincos((form.turn/360 + float64(i)/float64(form.corners)) * 2 * math.Pi)
		radius := r * form.size
		if i%2 == 1 {
			radius *= form.inner
		}
		points[i] = point{at.x + radius*cos, at.y + radius*sin}
	}
	return points
}

func (c *canvas) marker(k look, at point, r float64, hollow bool) {
	points := outline(k.marker, at, r)
	if !hollow {
		c.fill(k.colour, points...)
		return
	}
	c.fill(white, points...)
	c.stroke(pen{colour: k.colour, width: min(1, r/2)}, append(points, points[0])...)
}
