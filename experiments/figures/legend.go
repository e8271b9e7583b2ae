package figures

import (
	"fmt"
	"slices"
)

const (
	swatchWidth  = 18
	swatchGap    = 4
	entryGap     = 13
	legendLength = 48 // entries
)

// A legend is a flow of entries above the axes, where it can hide no data.
type legend struct {
	looks   looks
	entries []entry
	height  float64
}

type entry struct {
	series []Series // those of one name, one of each kind
	lines  []string
	at     point // from the legend's top left corner
}

func (c *canvas) newLegend(series []Series, width float64) legend {
	l := legend{looks: newLooks(series)}
	index := map[string]int{}
	for _, s := range series {
		if s.Name == "" {
			continue
		}
		if _, known := index[s.Name]; !known {
			index[s.Name] = len(l.entries)
			l.entries = append(l.entries, entry{lines: c.wrap(s.Name, labelText, width-swatchWidth-swatchGap)})
		}
		if e := &l.entries[index[s.Name]]; !slices.ContainsFunc(e.series, func(o Series) bool { return o.Kind == s.Kind }) {
			e.series = append(e.series, s)
		}
	}
	if extra := len(l.entries) - legendLength; extra > 1 {
		l.entries = append(l.entries[:legendLength], entry{lines: []string{fmt.Sprintf("and %d more", extra)}})
	}
	var at point
	for i := range l.entries {
		e := &l.entries[i]
		need := swatchWidth + swatchGap + c.widest(e.lines, labelText)
		if at.x > 0 && at.x+need > width {
			at = point{0, l.height}
		}
		e.at = at
		at.x += need + entryGap
		l.height = max(l.height, at.y+labelText.height(len(e.lines))+2)
	}
	return l
}

func (c *canvas) drawLegend(l legend, corner point) {
	for _, e := range l.entries {
		left, top := corner.x+e.at.x, corner.y+e.at.y
		middle := top + labelText.height(1)/2 + 0.3
		for _, s := range e.series {
			k := l.looks.of(s)
			if s.Kind == Bars || s.Kind == Histogram || s.Kind == Stacked {
				c.fill(translucent(k.colour, opacity(s.Kind)), box{left + 3, middle - 4, left + swatchWidth - 1, middle + 4}.corners()...)
				continue
			}
			if s.Kind != Points {
				c.stroke(k.pen, point{left, middle}, point{left + swatchWidth, middle})
			}
			if s.Kind == Points || s.Kind == LinePoints {
				allHollow := len(s.Hollow) > 0 && !slices.Contains(s.Hollow, false)
				c.marker(k, point{left + swatchWidth/2, middle}, markerRadius, allHollow && s.Kind == Points)
			}
		}
		c.paragraph(e.lines, labelText, point{left + swatchWidth + swatchGap, top}, 0)
	}
}

// legendPerPanel reports whether the panels have no name in common. Each then gets its own legend and the first colours.
func legendPerPanel(panels []Panel) bool {
	home := map[string]int{}
	for i, p := range panels {
		for _, s := range p.Series {
			if first, known := home[s.Name]; known && first != i && s.Name != "" {
				return false
			}
			home[s.Name] = i
		}
	}
	return len(panels) > 1
}
