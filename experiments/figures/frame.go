package figures

import (
	"math"
	"slices"
	"strings"
)

const (
	tickLength    = 3
	tickGap       = 5.5 // from the axis to its labels
	labelGap      = 4   // from those to the name of the axis
	categoryWidth = 190 // at which the labels of a y axis wrap
	slantedWidth  = 130
)

// A frame is a panel with its measurements.
type frame struct {
	Panel
	x, y         *scale
	colours      *colourBar // of a heat map
	bareX, bareY bool       // a neighbour shows the labels of this axis

	xTicks, yTicks []tick
	xLabel, yLabel []string
	slanted        bool    // the x labels are turned by 45°
	lean           float64 // how far they reach to the left of the axes
	height, below  float64 // of the axes, and of what is under them
	area           box
}

func newFrame(p Panel) *frame {
	fr := &frame{}
	if p.Heat != nil {
		p = withCategories(p)
		fr.colours = newColourBar(p.Heat)
	}
	p.Series = piled(p.Series)
	fr.Panel = p
	fr.x, fr.y = scalesOf(p)
	return fr
}

func (fr *frame) wantedHeight(c *canvas, usual float64) float64 {
	word := min(c.widest(strings.Fields(fr.Y.Label), labelText), 130)
	if !fr.y.categorical() {
		return max(usual, word, min(c.width(fr.Y.Label, labelText)/3, 200))
	}
	_, lines := c.extent(c.categoryTicks(fr.y, greatestRow, 1, categoryWidth))
	_, lanes := lanesOf(fr.Series, false)
	n := float64(len(fr.Y.Categories))
	row := max(tickText.height(max(lines, 1))+4, 6.5*float64(lanes)+5, min(30, usual/n))
	if fr.Heat != nil {
		_, lines := cellExtent(c, fr.Heat)
		row = max(row, tickText.height(lines)+8, min(38, usual/n))
		if lines == 0 && n > 30 {
			return 400
		}
		word = max(word, min(c.width(fr.Heat.Label, labelText)/2+10, 160))
	}
	return clamp(n*row, max(word, 50), greatestRow)
}

func (fr *frame) wantedWidth(c *canvas) float64 {
	n := float64(len(fr.X.Categories))
	if fr.Heat != nil {
		width, lines := cellExtent(c, fr.Heat)
		if lines == 0 {
			return min(n*12, 400)
		}
		return n * (width + 7)
	}
	_, lanes := lanesOf(fr.Series, true)
	return n * max(13, 5*float64(lanes)+4)
}

// measureSides fixes the height of the axes, and returns the room needed on their left and right.
func (fr *frame) measureSides(c *canvas, height float64) (left, right float64) {
	fr.height = height
	if fr.y.categorical() {
		_, lines := c.extent(c.categoryTicks(fr.y, greatestRow, 1, categoryWidth))
		fr.yTicks = c.categoryTicks(fr.y, height, tickText.height(lines), categoryWidth)
	} else {
		fr.yTicks = c.numberTicks(fr.y, height, false)
	}
	left, right = tickLength, overhang
	if !fr.bareY {
		fr.yLabel = c.wrap(fr.Y.Label, labelText, height+6)
		width, _ := c.extent(fr.yTicks)
		left = labelText.height(len(fr.yLabel)) + labelGap + width + tickGap
	}
	if fr.colours != nil {
		right = fr.colours.measure(c, height)
	}
	return left, right
}

func (fr *frame) measureBelow(c *canvas, width float64) {
	if fr.x.categorical() {
		slot := width/float64(len(fr.X.Categories)) - 4
		fr.xTicks = c.categoryTicks(fr.x, width, 0, slot)
		_, lines := c.extent(fr.xTicks)
		fr.slanted = lines > 4 || c.widest(strings.Fields(strings.Join(fr.X.Categories, " ")), tickText) > slot
	} else {
		fr.xTicks = c.numberTicks(fr.x, width, true)
	}
	_, lines := c.extent(fr.xTicks)
	labels := tickText.height(lines)
	if fr.slanted {
		_, lines = c.extent(c.categoryTicks(fr.x, width, 1, slantedWidth))
		fr.xTicks = c.categoryTicks(fr.x, width, tickText.height(lines)*1.25, slantedWidth)
		labels = 0
		for _, t := range fr.xTicks {
			reach := (c.widest(t.lines, tickText) + tickText.height(len(t.lines))) / math.Sqrt2
			labels, fr.lean = max(labels, reach), max(fr.lean, reach-fr.x.fraction(t.value)*width)
		}
	}
	if !fr.bareX {
		fr.xLabel = c.wrap(fr.X.Label, labelText, width+overhang)
		fr.below = tickGap + labels + 2 + labelText.height(len(fr.xLabel))
	}
}

// draw paints the panel with its axes in area, and the name of the y axis at edge.
func (fr *frame) draw(c *canvas, area box, edge float64, l looks) {
	fr.area = area
	fr.x.from, fr.x.to, fr.y.from, fr.y.to = area.left, area.right, area.bottom, area.top
	if fr.y.categorical() {
		fr.y.from, fr.y.to = area.top, area.bottom
	}
	c.upright(fr.yLabel, labelText, point{edge, area.centre().y})
	c.paragraph(fr.xLabel, labelText, point{area.centre().x, area.bottom + fr.below - labelText.height(len(fr.xLabel))}, 0.5)
	if fr.Heat == nil && !fr.hasData() {
		fr.xTicks, fr.yTicks = nil, nil
		c.text("no data to show", smallText, area.centre(), 0.5, 0)
	}
	fr.drawXTicks(c)
	fr.drawYTicks(c)
	if fr.Heat != nil {
		fr.drawHeat(c)
	} else {
		c.stroke(axisPen, point{area.left, area.top}, point{area.left, area.bottom}, point{area.right, area.bottom})
	}
	fr.drawData(c, l)
}

func (fr *frame) hasData() bool {
	return slices.ContainsFunc(fr.Series, func(s Series) bool {
		for i := range s.X {
			if fr.x.shows(s.X[i]) && fr.y.shows(s.Y[i]) {
				return true
			}
		}
		return false
	})
}

func (fr *frame) drawXTicks(c *canvas) {
	a := fr.area
	for _, t := range fr.xTicks {
		x := fr.x.place(t.value)
		if fr.Heat == nil {
			c.stroke(axisPen, point{x, a.bottom}, point{x, a.bottom + t.length()})
		}
		if !fr.x.categorical() && t.lines != nil {
			c.stroke(gridPen, point{x, a.top}, point{x, a.bottom})
		}
		switch half := c.widest(t.lines, tickText) / 2; {
		case fr.bareX:
		case fr.slanted:
			x = min(x, a.right+overhang-tickText.height(len(t.lines)-1)/math.Sqrt2) // the later lines of a label lie to the right
			for i, line := range t.lines {
				shift := (tickText.height(i) - tickText.height(len(t.lines)-1)/2) * math.Sqrt2
				c.text(line, tickText, point{x + shift + 2.5, a.bottom + tickGap + 4}, 1, 45)
			}
		default:
			x = clamp(x, a.left+half-overhang, a.right-half+overhang+3)
			c.paragraph(t.lines, tickText, point{x, a.bottom + tickGap - 1}, 0.5)
		}
	}
}

func (fr *frame) drawYTicks(c *canvas) {
	a := fr.area
	for i, t := range fr.yTicks {
		y := fr.y.place(t.value)
		if fr.Heat == nil {
			c.stroke(axisPen, point{a.left - t.length(), y}, point{a.left, y})
		}
		switch {
		case !fr.y.categorical() && t.lines != nil:
			c.stroke(gridPen, point{a.left, y}, point{a.right, y})
		case fr.y.categorical() && fr.Heat == nil && i%2 == 0: // stripes lead the eye along a row
			row := box{a.left, fr.y.place(t.value - 0.5), a.right, fr.y.place(t.value + 0.5)}
			c.fill(translucent(slate, 0.055), row.corners()...)
		}
		if !fr.bareY {
			c.paragraph(t.lines, tickText, point{a.left - tickGap, y - tickText.height(len(t.lines))/2}, 1)
		}
	}
}

func (t tick) length() float64 {
	if t.lines == nil {
		return tickLength / 2.0
	}
	return tickLength
}
