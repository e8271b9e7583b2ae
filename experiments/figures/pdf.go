package figures

import (
	"image/color"
	"io"
	"slices"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
)

// PDF writes the picture as one page of its own size. The font is embedded as Unicode, which gonum/plot's PDF canvas
// does not do, so Greek letters are right and the text can be searched.
func (p *Picture) PDF(w io.Writer) error {
	d := &pdfPage{Fpdf: fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: p.width, Ht: p.height}}), alpha: 255}
	d.SetCatalogSort(true)
	d.SetCreationDate(time.Unix(0, 0).UTC()) // no clock reaches a result
	d.SetModificationDate(time.Unix(0, 0).UTC())
	for weight, bold := range []bool{false, true} {
		d.AddUTF8FontFromBytes("sans", "B"[:weight], slices.Clone(fontFile(bold))) // fpdf writes in what it is given
	}
	d.AddPage()
	d.SetLineCapStyle("round")
	d.SetLineJoinStyle("round")
	for _, item := range p.items {
		if item.shape != nil {
			d.shape(item.shape)
		} else {
			d.text(item.run)
		}
	}
	return d.Output(w)
}

type pdfPage struct {
	*fpdf.Fpdf
	typesetter
	alpha uint8
}

func (d *pdfPage) use(c color.NRGBA) {
	if c.A != d.alpha {
		d.alpha = c.A
		d.SetAlpha(float64(c.A)/255, "Normal")
	}
	d.SetFillColor(int(c.R), int(c.G), int(c.B))
	d.SetDrawColor(int(c.R), int(c.G), int(c.B))
	d.SetTextColor(int(c.R), int(c.G), int(c.B))
}

func (d *pdfPage) shape(s *shape) {
	d.use(s.colour)
	operation := "F"
	if s.width > 0 {
		operation = "D"
		d.SetLineWidth(s.width)
		d.SetDashPattern(s.dashes, 0)
	}
	d.MoveTo(s.points[0].x, s.points[0].y)
	for _, p := range s.points[1:] {
		d.LineTo(p.x, p.y)
	}
	d.DrawPath(operation)
}

func (d *pdfPage) text(r *run) {
	d.use(r.colour)
	weight := ""
	if r.bold {
		weight = "B"
	}
	d.SetFont("sans", weight, r.size)
	start := r.along(-r.align*r.width, 0)
	if r.angle != 0 {
		d.TransformBegin()
		defer d.TransformEnd()
		d.TransformRotate(r.angle, start.x, start.y)
	}
	d.Text(start.x, start.y, strings.Map(func(letter rune) rune {
		if d.glyph(letter, r.bold).missing {
			return missingGlyph
		}
		return letter
	}, r.text))
}
