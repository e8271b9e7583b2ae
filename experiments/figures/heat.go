package figures

import (
	"slices"
	"strconv"
)

const (
	barGap       = 9
	barThickness = 9
	cellWidth    = 90 // at which the text of a cell wraps
)

// withCategories numbers the rows and columns of a heat map that have no name.
func withCategories(p Panel) Panel {
	extend := func(a *Axis, n int) {
		a.Categories = slices.Clone(a.Categories)
		for len(a.Categories) < max(n, 1) {
			a.Categories = append(a.Categories, strconv.Itoa(len(a.Categories)))
		}
	}
	columns := 0
	for _, row := range p.Heat.Values {
		columns = max(columns, len(row))
	}
	extend(&p.X, columns)
	extend(&p.Y, len(p.Heat.Values))
	return p
}

func cellExtent(c *canvas, h *Heat) (width float64, lines int) {
	for _, row := range h.Text {
		for _, text := range row {
			wrapped := c.wrap(text, tickText, cellWidth)
			width, lines = max(width, c.widest(wrapped, tickText)), max(lines, len(wrapped))
		}
	}
	return width, lines
}

// A colourBar is the key to a heat map.
type colourBar struct {
	*scale
	stops  []uint32
	hidden bool // the next panel has the same
	ticks  []tick
	label  []string
}

func newColourBar(h *Heat) *colourBar {
	b := &colourBar{scale: newScale(Axis{Label: h.Label, Log: h.Log}), stops: sequential}
	b.tight = true
	for _, row := range h.Values {
		for _, v := range row {
			b.include(v)
		}
	}
	return b
}

// shareColours gives heat maps of the same quantity one scale, since readers compare colours across panels.
// Values of both signs get a scale that is white at zero.
func shareColours(frames []*frame, columns int) {
	byLabel := map[string][]*scale{}
	for _, fr := range frames {
		if fr.colours != nil {
			byLabel[fr.colours.Label] = append(byLabel[fr.colours.Label], fr.colours.scale)
		}
	}
	for _, scales := range byLabel {
		share(scales)
	}
	for i, fr := range frames {
		b := fr.colours
		if b == nil {
			continue
		}
		if !b.Log && b.low < 0 && b.high > 0 {
			b.high = max(b.high, -b.low)
			b.low, b.stops = -b.high, diverging
		}
		b.settle()
		if i%columns > 0 {
			if before := frames[i-1].colours; before != nil {
				before.hidden = before.Label == b.Label && before.sameAs(b.scale)
			}
		}
	}
}

// measure returns the room that the bar needs to the right of the map.
func (b *colourBar) measure(c *canvas, height float64) float64 {
	if b.hidden {
		return 0
	}
	b.ticks, b.label = c.numberTicks(b.scale, height, false), c.wrap(b.Label, labelText, height+6)
	width, _ := c.extent(b.ticks)
	return barGap + barThickness + tickGap + width + labelGap + labelText.height(len(b.label))
}

func (b *colourBar) draw(c *canvas, beside box) {
	const bands = 64
	bar := box{beside.right + barGap, beside.top, beside.right + barGap + barThickness, beside.bottom}
	b.from, b.to = bar.bottom, bar.top
	for i := range bands {
		band := bar // overlaps the next, so that no seam shows
		band.bottom -= bar.height() * float64(i) / bands
		band.top = max(bar.top, band.bottom-2*bar.height()/bands)
		c.fill(shade(b.stops, (float64(i)+0.5)/bands), band.corners()...)
	}
	for _, t := range b.ticks {
		y := b.place(t.value)
		c.stroke(axisPen, point{bar.right, y}, point{bar.right + t.length(), y})
		c.paragraph(t.lines, tickText, point{bar.right + tickGap, y - tickText.height(1)/2}, 0)
	}
	width, _ := c.extent(b.ticks)
	c.upright(b.label, labelText, point{bar.right + tickGap + width + labelGap, bar.centre().y})
}

func (fr *frame) drawHeat(c *canvas) {
	key := fr.colours
	for row, values := range fr.Heat.Values {
		for column, v := range values {
			x, y := float64(column), float64(row)
			cell := box{fr.x.place(x - 0.5), fr.y.place(y - 0.5), fr.x.place(x + 0.5), fr.y.place(y + 0.5)}
			if min(cell.width(), cell.height()) > 8 {
				cell = cell.grown(-0.5)
			} else {
				cell = cell.grown(0.15)
			}
			style := textStyle{size: tickText.size, colour: rgb(0)}
			if key.shows(v) {
				colour := shade(key.stops, key.fraction(v))
				c.fill(colour, cell.corners()...)
				if 0.299*float64(colour.R)+0.587*float64(colour.G)+0.114*float64(colour.B) < 125 {
					style.colour = white
				}
			} else {
				c.stroke(gridPen, append(cell.corners(), point{cell.left, cell.top})...)
			}
			if row < len(fr.Heat.Text) && column < len(fr.Heat.Text[row]) {
				c.cellText(fr.Heat.Text[row][column], style, cell)
			}
		}
	}
	if !key.hidden {
		key.draw(c, fr.area)
	}
}

// cellText shrinks text to fit its cell, and leaves it out if it would be too small to read.
func (c *canvas) cellText(text string, style textStyle, cell box) {
	lines := c.wrap(text, style, cellWidth)
	style.size *= min(1, (cell.width()-2)/(c.widest(lines, style)+1e-9), cell.height()/(style.height(len(lines))+1e-9))
	if middle := cell.centre(); style.size >= 5 {
		c.paragraph(lines, style, point{middle.x, middle.y - style.height(len(lines))/2}, 0.5)
	}
}
