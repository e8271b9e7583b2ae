package figures

import (
	"fmt"
	"html"
	"image/color"
	"io"
	"math"
	"strconv"
	"strings"
)

// SVG writes the picture with its text as text, so that it can be searched and edited.
func (p *Picture) SVG(w io.Writer) error {
	b := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]gpt" height="%[2]gpt" viewBox="0 0 %[1]g %[2]g" role="img"`+
		` font-family="'Liberation Sans', Arial, Helvetica, sans-serif" text-rendering="geometricPrecision" stroke-linecap="round" stroke-linejoin="round">
<title>%[3]s</title>
<rect width="%[1]g" height="%[2]g" fill="#fff"/>
`, p.width, p.height, html.EscapeString(p.title))
	for _, item := range p.items {
		if item.shape != nil {
			b = appendShape(b, item.shape)
		} else {
			b = appendRun(b, item.run)
		}
	}
	_, err := w.Write(append(b, "</svg>\n"...))
	return err
}

func appendShape(b []byte, s *shape) []byte {
	b = append(b, `<path d="M`...)
	for _, p := range s.points {
		b = append(appendLength(append(appendLength(b, p.x), ','), p.y), ' ')
	}
	if b = b[:len(b)-1]; s.width == 0 {
		return append(appendPaint(append(b, `Z"`...), "fill", s.colour), "/>\n"...)
	}
	b = appendPaint(append(b, `" fill="none"`...), "stroke", s.colour)
	b = fmt.Appendf(b, ` stroke-width="%.3g"`, s.width)
	if s.dashes != nil {
		b = fmt.Appendf(b, ` stroke-dasharray="%s"`, strings.Trim(fmt.Sprint(s.dashes), "[]"))
	}
	return append(b, "/>\n"...)
}

func appendRun(b []byte, r *run) []byte {
	x, y := appendLength(nil, r.at.x), appendLength(nil, r.at.y)
	b = appendPaint(fmt.Appendf(b, `<text x="%s" y="%s" font-size="%.3g"`, x, y, r.size), "fill", r.colour)
	// Where the font is missing, a wider one would otherwise run off the page.
	b = fmt.Appendf(b, ` textLength="%s" lengthAdjust="spacingAndGlyphs"`, appendLength(nil, r.width))
	if r.bold {
		b = append(b, ` font-weight="bold"`...)
	}
	switch r.align {
	case 0.5:
		b = append(b, ` text-anchor="middle"`...)
	case 1:
		b = append(b, ` text-anchor="end"`...)
	}
	if r.angle != 0 {
		b = fmt.Appendf(b, ` transform="rotate(%g %s %s)"`, -r.angle, x, y)
	}
	if strings.TrimSpace(r.text) != r.text {
		b = append(b, ` xml:space="preserve"`...)
	}
	return fmt.Appendf(b, ">%s</text>\n", html.EscapeString(r.text))
}

func appendLength(b []byte, x float64) []byte {
	return strconv.AppendFloat(b, math.Round(x*100)/100, 'f', -1, 64)
}

func appendPaint(b []byte, property string, c color.NRGBA) []byte {
	b = fmt.Appendf(b, ` %s="#%02x%02x%02x"`, property, c.R, c.G, c.B)
	if c.A < 255 {
		b = fmt.Appendf(b, ` %s-opacity="%.2f"`, property, float64(c.A)/255)
	}
	return b
}
