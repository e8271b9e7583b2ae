package figures

import "math"

type point struct{ x, y float64 }

type box struct{ left, top, right, bottom float64 }

func (b box) width() float64  { return b.right - b.left }
func (b box) height() float64 { return b.bottom - b.top }
func (b box) centre() point   { return point{(b.left + b.right) / 2, (b.top + b.bottom) / 2} }

func (b box) grown(by float64) box { return box{b.left - by, b.top - by, b.right + by, b.bottom + by} }

func (b box) corners() []point {
	return []point{{b.left, b.top}, {b.right, b.top}, {b.right, b.bottom}, {b.left, b.bottom}}
}

func (b box) holds(p point) bool {
	return p.x >= b.left && p.x <= b.right && p.y >= b.top && p.y <= b.bottom
}

func (b box) overlaps(o box) bool {
	return b.left < o.right && o.left < b.right && b.top < o.bottom && o.top < b.bottom
}

// nearest returns the point of b that is closest to p.
func (b box) nearest(p point) point {
	return point{clamp(p.x, b.left, b.right), clamp(p.y, b.top, b.bottom)}
}

// depths says how far p lies inside each edge.
func (b box) depths(p point) [4]float64 {
	return [4]float64{p.x - b.left, b.right - p.x, p.y - b.top, b.bottom - p.y}
}

func clamp(x, low, high float64) float64 { return max(low, min(x, high)) }

func between(a, b point, t float64) point { return point{a.x + t*(b.x-a.x), a.y + t*(b.y-a.y)} }

func distance(a, b point) float64 { return math.Hypot(a.x-b.x, a.y-b.y) }

// clipLine returns the parts of a line that lie in b (Liang and Barsky's method, segment by segment).
func (b box) clipLine(line []point) [][]point {
	var parts [][]point
	joined := false
	for i := 1; i < len(line); i++ {
		from, to := b.depths(line[i-1]), b.depths(line[i])
		enter, leave := 0.0, 1.0
		for edge := range from {
			switch f, t := from[edge], to[edge]; {
			case f < 0 && t < 0:
				enter = 2
			case f < 0:
				enter = max(enter, f/(f-t))
			case t < 0:
				leave = min(leave, f/(f-t))
			}
		}
		if enter > leave {
			joined = false
			continue
		}
		if !joined {
			parts = append(parts, []point{between(line[i-1], line[i], enter)})
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], between(line[i-1], line[i], leave))
		joined = leave == 1
	}
	return parts
}

// clipPolygon returns the part of a polygon that lies in b (Sutherland and Hodgman's method).
func (b box) clipPolygon(polygon []point) []point {
	for edge := range 4 {
		kept := make([]point, 0, len(polygon))
		for i, p := range polygon {
			before := polygon[(i+len(polygon)-1)%len(polygon)]
			f, t := b.depths(before)[edge], b.depths(p)[edge]
			if (f < 0) != (t < 0) {
				kept = append(kept, between(before, p, f/(f-t)))
			}
			if t >= 0 {
				kept = append(kept, p)
			}
		}
		polygon = kept
	}
	return polygon
}
