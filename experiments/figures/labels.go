package figures

import (
	"math"
	"slices"
)

const (
	labelCell  = 3   // the side, in points, of the squares in which ink is tracked
	mostLabels = 400 // in a panel
)

// A labeller puts text inside a panel where it hides the least, and never on other text.
type labeller struct {
	area    box
	inked   []bool
	columns int
	waiting []label
}

type label struct {
	lines  []string
	size   point
	places []point // top left corners, the most natural first
}

func newLabeller(area box) *labeller {
	columns, rows := int(area.width()/labelCell)+1, int(area.height()/labelCell)+1
	return &labeller{area: area, columns: columns, inked: make([]bool, columns*rows)}
}

func (l *labeller) cell(p point) int {
	p = l.area.nearest(p)
	return int((p.y-l.area.top)/labelCell)*l.columns + int((p.x-l.area.left)/labelCell)
}

// occupy notes the ink of a line.
func (l *labeller) occupy(line ...point) {
	for i := 1; i < len(line); i++ {
		from, to := l.area.nearest(line[i-1]), l.area.nearest(line[i])
		steps := math.Floor(distance(from, to)/labelCell) + 1
		for step := 0.0; step <= steps; step++ {
			l.inked[l.cell(between(from, to, step/steps))] = true
		}
	}
}

func (l *labeller) add(c *canvas, text string, places func(width, height float64) []point) {
	if len(l.waiting) >= mostLabels {
		return
	}
	if lines := c.wrap(text, smallText, min(l.area.width()-8, 170)); len(lines) > 0 {
		size := point{c.widest(lines, smallText), smallText.height(len(lines))}
		l.waiting = append(l.waiting, label{lines, size, places(size.x, size.y)})
	}
}

// beside asks for a label next to a point whose error bars cover reach. In a row, it stays level with the point.
func (l *labeller) beside(c *canvas, text string, at point, reach box, inRow bool) {
	l.add(c, text, func(w, h float64) []point {
		level := []point{{reach.right + 5, at.y - h/2}, {reach.left - 5 - w, at.y - h/2}}
		if inRow {
			return append(level, point{at.x - w/2, at.y - h - 2})
		}
		return slices.Concat([]point{{at.x - w/2, reach.top - h - 3.5}}, level, []point{
			{at.x - w/2, reach.bottom + 4}, {at.x + 4, at.y - h - 2}, {at.x + 4, at.y + 2}, {at.x - 4 - w, at.y - h - 2}, {at.x - 4 - w, at.y + 2},
		})
	})
}

// alongMark asks for a label on either side of a reference line.
func (l *labeller) alongMark(c *canvas, text string, from, to point) {
	l.add(c, text, func(w, h float64) (places []point) {
		for i := range 11 {
			if t := float64(i) / 10; from.x == to.x {
				y := from.y + t*(to.y-from.y-h)
				places = append(places, point{from.x + 3.5, y}, point{from.x - 3.5 - w, y})
			} else {
				x := from.x - w - 2 + t*(to.x-from.x+w+6)
				places = append(places, point{x, from.y - h - 2}, point{x, from.y + 2})
			}
		}
		return places
	})
}

// draw places the labels in the order asked. One that could only lie on another is left out.
func (l *labeller) draw(c *canvas) {
	var placed []box
	for _, label := range l.waiting {
		best, least := box{}, math.Inf(1)
		room := box{l.area.left + 1, l.area.top - 4, l.area.right + overhang/2.0 - label.size.x, l.area.bottom - label.size.y}
		for rank, wanted := range label.places {
			corner := room.nearest(wanted)
			b := box{corner.x, corner.y, corner.x + label.size.x, corner.y + label.size.y}
			cost := l.ink(b) + distance(corner, wanted) + 0.05*float64(rank)
			if cost < least && !slices.ContainsFunc(placed, b.overlaps) {
				best, least = b, cost
			}
		}
		if !math.IsInf(least, 1) {
			placed = append(placed, best)
			if l.ink(best) > 0 {
				c.fill(translucent(white, 0.75), best.corners()...)
			}
			c.paragraph(label.lines, textStyle{size: smallText.size, colour: ink}, point{best.left, best.top}, 0)
		}
	}
}

func (l *labeller) ink(b box) (cells float64) {
	for y := b.top + 1; y < b.bottom; y += labelCell {
		for x := b.left + 1; x < b.right; x += labelCell {
			if l.inked[l.cell(point{x, y})] {
				cells++
			}
		}
	}
	return cells
}
