package figures

import (
	"math"
	"slices"
)

const markerRadius = 2.7

func opacity(k Kind) float64 {
	switch k {
	case Histogram:
		return 0.45
	case Bars, Stacked:
		return 0.85
	}
	return 0.18 // of a band
}

// piled turns each Stacked series into its upper edge, with its lower edge in YLow.
func piled(series []Series) []Series {
	series = slices.Clone(series)
	var floor []float64
	for i := range series {
		if s := &series[i]; s.Kind == Stacked {
			floor = append(floor, make([]float64, max(0, len(s.Y)-len(floor)))...)
			s.YLow, s.YHigh = slices.Clone(floor), nil
			for j, y := range s.Y {
				floor[j] += thickness(y)
			}
			s.Y = slices.Clone(floor[:len(s.Y)])
		}
	}
	return series
}

func thickness(y float64) float64 {
	if (Axis{}).shows(y) {
		return y
	}
	return 0
}

// lanesOf gives each series a lane within the categories of an axis. Series of one name share a lane, and so do series
// that never meet in a category.
func lanesOf(series []Series, alongX bool) (lane []int, count int) {
	type place struct {
		lane int
		at   float64
	}
	lane = make([]int, len(series))
	taken, named := map[place]bool{}, map[string]int{}
	for i, s := range series {
		at := s.Y
		if alongX {
			at = s.X
		}
		if s.Kind == Stacked || s.Kind == Histogram {
			continue
		}
		var known bool
		if lane[i], known = named[s.Name]; !known {
			for slices.ContainsFunc(at, func(v float64) bool { return taken[place{lane[i], v}] }) {
				lane[i]++
			}
		}
		if s.Name != "" {
			named[s.Name] = lane[i]
		}
		for _, v := range at {
			taken[place{lane[i], v}] = true
		}
		count = max(count, lane[i]+1)
	}
	return lane, count
}

// A painter draws one series in a frame.
type painter struct {
	*canvas
	fr *frame
	Series
	look
	shift    point   // into its lane
	barWidth float64 // in points
	labels   *labeller
}

// drawData paints areas, then reference lines, then lines and points with the muted ones first, then text.
func (fr *frame) drawData(c *canvas, l looks) {
	labels := newLabeller(fr.area)
	painters := fr.painters(c, l, labels)
	for _, p := range painters {
		p.drawArea()
	}
	for _, m := range fr.Marks {
		if from, to, ok := fr.markLine(m); ok {
			c.stroke(markPen, from, to)
			labels.occupy(from, to)
			labels.alongMark(c, m.Label, from, to)
		}
	}
	for _, muted := range []bool{true, false} {
		for _, p := range painters {
			if p.Muted == muted {
				p.drawLine()
				p.drawPoints()
			}
		}
	}
	labels.draw(c)
}

func (fr *frame) painters(c *canvas, l looks, labels *labeller) []painter {
	sideways := fr.y.categorical() && !fr.x.categorical()
	axis := fr.x
	if sideways {
		axis = fr.y
	}
	hasBars := slices.ContainsFunc(fr.Series, func(s Series) bool { return s.Kind == Bars })
	lane, lanes := make([]int, len(fr.Series)), 1
	if axis.categorical() {
		lane, lanes = lanesOf(fr.Series, !sideways)
	}
	painters := make([]painter, len(fr.Series))
	for i, s := range fr.Series {
		unit := math.Abs(axis.to-axis.from) / (axis.high - axis.low)
		if s.Kind == Bars && !axis.categorical() {
			unit = min(unit*spacing(s.X), 30)
		}
		step := min(0.76*unit/float64(max(lanes, 1)), 44)
		if !hasBars {
			step = min(step, 7)
		}
		p := painter{canvas: c, fr: fr, Series: s, look: l.of(s), barWidth: 0.92 * step, labels: labels}
		if offset := step * (float64(lane[i]) - float64(lanes-1)/2); sideways {
			p.shift.y = offset
		} else if s.Kind != Stacked && s.Kind != Histogram {
			p.shift.x = offset
		}
		painters[i] = p
	}
	return painters
}

func (fr *frame) markLine(m Mark) (from, to point, ok bool) {
	a := fr.area
	if m.Vertical {
		from, to, ok = point{fr.x.place(m.At), a.top}, point{fr.x.place(m.At), a.bottom}, fr.x.shows(m.At)
	} else {
		from, to, ok = point{a.right, fr.y.place(m.At)}, point{a.left, fr.y.place(m.At)}, fr.y.shows(m.At)
	}
	return from, to, ok && a.grown(0.01).holds(from)
}

func (p painter) at(x, y float64) point {
	return point{p.fr.x.place(x) + p.shift.x, p.fr.y.place(y) + p.shift.y}
}

func (p painter) shown(i int) bool { return p.fr.x.shows(p.X[i]) && p.fr.y.shows(p.Y[i]) }

func (p painter) hollow(i int) bool { return i < len(p.Hollow) && p.Hollow[i] }

// stretches returns the unbroken runs of points for which ok holds, each as first and last index.
func (p painter) stretches(ok func(i int) bool) (runs [][2]int) {
	for i := range p.X {
		if !ok(i) {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last][1] == i-1 {
			runs[last][1] = i
		} else {
			runs = append(runs, [2]int{i, i})
		}
	}
	return runs
}

// path joins the values of a stretch. Steps hold the last one until the next X.
func (p painter) path(ys []float64, stretch [2]int) (points []point) {
	for i := stretch[0]; i <= stretch[1]; i++ {
		points = append(points, p.at(p.X[i], ys[i]))
		if p.Kind == Steps && p.fr.x.shows(bound(p.X, i+1)) {
			points = append(points, p.at(p.X[i+1], ys[i]))
		}
	}
	return points
}

func (p painter) drawArea() {
	low, high := p.YLow, p.YHigh
	switch p.Kind {
	case Points, LinePoints:
		return
	case Bars, Histogram:
		p.drawBars()
		return
	case Stacked:
		high = p.Y
	}
	bounded := func(i int) bool {
		return p.fr.x.shows(p.X[i]) && !math.IsNaN(bound(low, i)) && !math.IsNaN(bound(high, i))
	}
	for _, stretch := range p.stretches(bounded) {
		edge, back := p.path(high, stretch), p.path(low, stretch)
		p.labels.occupy(edge...)
		slices.Reverse(back)
		p.fill(translucent(p.colour, opacity(p.Kind)), p.fr.area.clipPolygon(append(edge, back...))...)
	}
}

func (p painter) drawBars() {
	area := p.fr.area
	for i := range p.X {
		if !p.shown(i) {
			continue
		}
		tip, foot := p.at(p.X[i], p.Y[i]), p.at(p.X[i], 0)
		switch half := p.barWidth / 2; {
		case p.Kind == Histogram:
			if math.IsNaN(bound(p.XLow, i)) {
				continue
			}
			foot = p.at(p.XLow[i], 0)
		case p.fr.y.categorical() && !p.fr.x.categorical():
			tip.y, foot = tip.y-half, point{p.fr.x.place(0), tip.y + half}
		default:
			tip.x, foot.x = tip.x-half, tip.x+half
		}
		tip, foot = area.nearest(tip), area.nearest(foot)
		corners := box{tip.x, tip.y, foot.x, foot.y}.corners()
		for x := min(tip.x, foot.x); x <= max(tip.x, foot.x); x += labelCell {
			p.labels.occupy(point{x, tip.y}, point{x, foot.y})
		}
		if p.hollow(i) {
			p.fill(translucent(p.colour, 0.12), corners...)
			p.stroke(pen{colour: p.colour, width: 0.8}, append(corners, corners[0])...)
		} else {
			p.fill(translucent(p.colour, opacity(p.Kind)), corners...)
		}
	}
}

func (p painter) drawLine() {
	if p.Kind == Points || p.Kind == Bars || p.Kind == Histogram || p.Kind == Stacked {
		return
	}
	area := p.fr.area.grown(0.01)
	for _, stretch := range p.stretches(p.shown) {
		path := p.path(p.Y, stretch)
		if len(path) == 1 && p.Kind != LinePoints && area.holds(path[0]) {
			p.canvas.marker(look{pen: p.pen}, path[0], 1.2, false) // it has no neighbour to be joined to
		}
		for _, part := range area.clipLine(path) {
			p.stroke(p.pen, part...)
			p.labels.occupy(part...)
		}
	}
}

func (p painter) drawPoints() {
	dotted := p.Kind == Points || p.Kind == LinePoints
	radius, k := markerRadius, p.look
	switch n := len(p.X); {
	case n > 1000:
		radius, k.colour = 1.1, translucent(k.colour, 0.6)
	case n > 60:
		radius, k.colour = 1.6, translucent(k.colour, 0.8)
	case n > 30 || p.Muted:
		radius = 2.2
	}
	area := p.fr.area
	for i := range p.X {
		at := p.at(p.X[i], p.Y[i])
		if !p.shown(i) || p.Kind != Bars && !area.grown(0.01).holds(at) {
			continue
		}
		at = area.nearest(at)
		reach := box{at.x, at.y, at.x, at.y}
		if dotted || p.Kind == Bars {
			reach.left = p.whisker(at, point{p.at(bound(p.XLow, i), 0).x, at.y}).x
			reach.right = p.whisker(at, point{p.at(bound(p.XHigh, i), 0).x, at.y}).x
			reach.bottom = p.whisker(at, point{at.x, p.at(0, bound(p.YLow, i)).y}).y
			reach.top = p.whisker(at, point{at.x, p.at(0, bound(p.YHigh, i)).y}).y
		}
		if dotted || p.hollow(i) && p.Kind != Bars && p.Kind != Histogram {
			p.canvas.marker(k, at, radius, p.hollow(i))
			p.labels.occupy(at, at)
		}
		if i < len(p.Labels) {
			p.labels.beside(p.canvas, p.Labels[i], at, reach, p.fr.y.categorical())
		}
	}
}

// whisker draws half an error bar, and returns its end. One that leaves the panel, as an open bound does, ends in an
// arrow instead of a cap.
func (p painter) whisker(from, to point) point {
	if math.IsNaN(to.x + to.y) {
		return from
	}
	end := p.fr.area.nearest(to)
	length := distance(from, end)
	if length < 0.01 {
		return from
	}
	line := pen{colour: p.colour, width: 0.9}
	if p.Kind == Bars {
		line.colour = ink
	}
	p.stroke(line, from, end)
	p.labels.occupy(from, end)
	dx, dy := 2*(end.x-from.x)/length, 2*(end.y-from.y)/length
	if distance(end, to) > 0.01 {
		p.stroke(line, point{end.x - 2*dx - dy, end.y - 2*dy + dx}, end, point{end.x - 2*dx + dy, end.y - 2*dy - dx})
	} else if len(p.X) <= 100 {
		p.stroke(line, point{end.x - dy, end.y + dx}, point{end.x + dy, end.y - dx})
	}
	return end
}
