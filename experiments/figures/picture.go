package figures

import (
	"image/color"
	"math"
)

// A Picture is a figure that has been laid out. The same figure always gives the same bytes in each format.
type Picture struct {
	title         string
	width, height float64
	items         []item // painted in order
}

// Size returns the width and height in points, of which there are 72 to the inch.
func (p *Picture) Size() (width, height float64) { return p.width, p.height }

// An item is a shape or a run of text.
type item struct {
	shape *shape
	run   *run
}

// A shape is a filled polygon or, if it has a width, a line with round ends.
type shape struct {
	points []point
	colour color.NRGBA
	width  float64
	dashes []float64
}

// A run is text on one baseline in one size.
type run struct {
	text string
	textStyle
	at    point   // on the baseline
	align float64 // the share of the text that lies before at: 0, 0.5 or 1
	angle float64 // degrees, anticlockwise
	width float64
}

// along returns the point at distance d along the baseline from r.at, and up above it.
func (r *run) along(d, up float64) point {
	sin, cos := math.Sincos(r.angle * math.Pi / 180)
	return point{r.at.x + d*cos - up*sin, r.at.y - d*sin - up*cos}
}

// A canvas collects the items of a picture.
type canvas struct {
	typesetter
	items []item
}

func (c *canvas) fill(colour color.NRGBA, points ...point) {
	if len(points) >= 3 {
		c.items = append(c.items, item{shape: &shape{points: points, colour: colour}})
	}
}

// A pen is how a line is drawn.
type pen struct {
	colour color.NRGBA
	width  float64
	dashes []float64
}

func (c *canvas) stroke(p pen, points ...point) {
	if len(points) >= 2 {
		c.items = append(c.items, item{shape: &shape{points, p.colour, p.width, p.dashes}})
	}
}

// text writes one line. Raised and lowered characters become runs of their own, since the font lacks some of them.
func (c *canvas) text(s string, style textStyle, at point, align, angle float64) {
	whole := run{at: at, angle: angle}
	pieces := scripts(s)
	offset := -align * c.width(s, style)
	for _, piece := range pieces {
		r := &run{text: piece.text, textStyle: style, at: at, align: align, angle: angle}
		r.size *= piece.scale
		r.width = c.advance(r.text, r.textStyle)
		if len(pieces) > 1 || piece.rise != 0 {
			r.at, r.align = whole.along(offset, piece.rise*style.size), 0
		}
		offset += r.width
		c.items = append(c.items, item{run: r})
	}
}

// paragraph writes lines downwards from top, and returns their height.
func (c *canvas) paragraph(lines []string, style textStyle, top point, align float64) float64 {
	for i, line := range lines {
		c.text(line, style, point{top.x, top.y + style.height(i) + style.baseline()}, align, 0)
	}
	return style.height(len(lines))
}

// upright writes lines that read from bottom to top, centred on left.y.
func (c *canvas) upright(lines []string, style textStyle, left point) {
	for i, line := range lines {
		c.text(line, style, point{left.x + style.height(i) + style.baseline(), left.y}, 0.5, 90)
	}
}
