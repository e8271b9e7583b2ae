package figures

import (
	"math"
	"slices"
)

// Lengths, in points. A figure is as wide as a page's text, and grows only when its panels would be cramped.
const (
	pageWidth     = 504
	narrowWidth   = 432 // of a lone panel
	margin        = 9
	overhang      = 9 // to the right of a panel, for half of its last label
	panelGap      = 9
	leastWidth    = 112  // of a panel's axes
	greatestWidth = 1100 // of a row of axes
	greatestRow   = 2400 // the height of one panel's axes
)

// Draw lays out a figure. It accepts any: what cannot be shown is left out, and an empty panel says so.
func Draw(f Figure) *Picture {
	c := &canvas{}
	g := newGrid(Thin(f))
	width := g.measure(c)

	top := margin + c.paragraph(c.wrap(f.Title, titleText, width-2*margin), titleText, point{margin, margin}, 0)
	if f.Title != "" {
		top += 5
	}
	top = g.draw(c, top, width)
	if note := c.wrap(f.Note, smallText, width-2*margin); len(note) > 0 {
		top += 5 + c.paragraph(note, smallText, point{margin, top + 5}, 0)
	}
	return &Picture{title: printable(f.Title), width: math.Ceil(width), height: math.Ceil(top + margin), items: c.items}
}

// A grid holds the panels of a figure. Their axes have one width, and line up in rows and columns.
type grid struct {
	frames      []*frame
	columns     int
	timeline    bool
	ownLegends  bool
	left, right []float64 // the room beside the axes, by column
	axesWidth   float64
}

func newGrid(f Figure) *grid {
	if len(f.Panels) == 0 {
		f.Panels = []Panel{{}}
	}
	g := &grid{columns: columnsFor(f), ownLegends: legendPerPanel(f.Panels)}
	g.timeline = f.SharedX && g.columns == 1 && len(f.Panels) > 1
	var xs, ys []*scale
	for _, p := range f.Panels {
		fr := newFrame(p)
		g.frames, xs, ys = append(g.frames, fr), append(xs, fr.x), append(ys, fr.y)
	}
	if f.SharedX {
		share(xs)
	}
	if f.SharedY {
		share(ys)
	}
	for _, s := range slices.Concat(xs, ys) {
		s.settle()
	}
	shareColours(g.frames, g.columns)
	for i, fr := range g.frames {
		if i%g.columns > 0 {
			before := g.frames[i-1]
			fr.bareY = (f.SharedY || fr.y.categorical()) && fr.y.sameAs(before.y) && (fr.Y.Label == before.Y.Label || fr.Y.Label == "")
		}
		if g.timeline && i+1 < len(g.frames) {
			below := g.frames[i+1]
			fr.bareX = fr.x.sameAs(below.x) && (fr.X.Label == below.X.Label || fr.X.Label == "")
		}
	}
	return g
}

func columnsFor(f Figure) int {
	n := len(f.Panels)
	ownRows := slices.ContainsFunc(f.Panels, func(p Panel) bool {
		return len(p.Y.Categories) > 0 && !slices.Equal(p.Y.Categories, f.Panels[0].Y.Categories)
	})
	switch {
	case f.Columns > 0:
		return min(f.Columns, n)
	case ownRows:
		return 1 // each panel needs room for its labels
	case n == 4:
		return 2
	case n <= 12:
		return min(n, 3)
	}
	return min(6, int(math.Sqrt(float64(n))+0.5))
}

// measure sizes the panels, and returns the width of the figure. Heights come first: they fix the labels of the y
// axes, which take their room from the width.
func (g *grid) measure(c *canvas) float64 {
	height := 140.0
	switch {
	case g.timeline:
		height = clamp(330/float64(len(g.frames)), 66, 130)
	case len(g.frames) == 1:
		height = 220
	case g.columns <= 2:
		height = 160
	}
	g.left, g.right = make([]float64, g.columns), make([]float64, g.columns)
	least, page := float64(leastWidth), float64(pageWidth)
	for row := range slices.Chunk(g.frames, g.columns) {
		tallest := 0.0
		for _, fr := range row {
			tallest = max(tallest, fr.wantedHeight(c, height))
		}
		for i, fr := range row {
			left, right := fr.measureSides(c, tallest)
			g.left[i], g.right[i] = max(g.left[i], left), max(g.right[i], right)
			least = max(least, fr.wantedWidth(c))
		}
	}
	sides := 2*margin + panelGap*float64(g.columns-1)
	for i := range g.columns {
		sides += g.left[i] + g.right[i]
	}
	if len(g.frames) == 1 && sides < 130 {
		page = narrowWidth
	}
	columns := float64(g.columns)
	g.axesWidth = max((page-sides)/columns, min(least, max(leastWidth, greatestWidth/columns)))
	for i, fr := range g.frames {
		fr.measureBelow(c, g.axesWidth)
		if lack := fr.lean - g.left[i%g.columns]; lack > 0 {
			g.left[i%g.columns] += lack
			sides += lack
		}
	}
	return sides + columns*g.axesWidth
}

// draw paints the legend and the panels from top downwards, and returns where they end.
func (g *grid) draw(c *canvas, top, width float64) float64 {
	var common legend
	if !g.ownLegends {
		var all []Series
		for _, fr := range g.frames {
			all = append(all, fr.Series...)
		}
		common = c.newLegend(all, width-2*margin)
		c.drawLegend(common, point{margin, top})
		top += common.height + min(common.height, 4)
	}
	for row := range slices.Chunk(g.frames, g.columns) {
		titles, legends := make([][]string, len(row)), make([]legend, len(row))
		above, below := 0.0, 0.0
		for i, fr := range row {
			titles[i], legends[i] = c.wrap(fr.Title, panelText, g.axesWidth+overhang), legend{looks: common.looks}
			if g.ownLegends {
				legends[i] = c.newLegend(fr.Series, g.axesWidth+overhang)
			}
			above, below = max(above, panelText.height(len(titles[i]))+legends[i].height), max(below, fr.below)
		}
		left, axesTop := float64(margin), top+above+5
		for i, fr := range row {
			left += g.left[i]
			used := c.paragraph(titles[i], panelText, point{left, top}, 0)
			c.drawLegend(legends[i], point{left, top + used + 1})
			fr.draw(c, box{left, axesTop, left + g.axesWidth, axesTop + fr.height}, left-g.left[i], legends[i].looks)
			left += g.axesWidth + g.right[i] + panelGap
		}
		top = axesTop + row[0].height + below + panelGap
	}
	return top - panelGap
}
