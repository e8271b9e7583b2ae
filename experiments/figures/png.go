package figures

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image/png"
	"io"
	"math"
	"slices"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

// PNG writes the picture at 200 dots per inch, or fewer if that would make more than 16 million.
func (p *Picture) PNG(w io.Writer) error {
	dpi := max(1, int(min(200, 72*math.Sqrt(16e6/(p.width*p.height)))))
	r := raster{Canvas: vgimg.NewWith(vgimg.UseWH(vg.Length(p.width), vg.Length(p.height)), vgimg.UseDPI(dpi)), height: p.height}
	for _, item := range p.items {
		if item.shape != nil {
			r.shape(item.shape)
		} else if err := r.text(item.run); err != nil {
			return err
		}
	}
	var encoded bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&encoded, r.Image()); err != nil {
		return err
	}
	const header = 33 // the signature and the IHDR chunk
	_, err := w.Write(slices.Insert(encoded.Bytes(), header, resolutionChunk(dpi)...))
	return err
}

// resolutionChunk is the pHYs chunk, by which word processors and LaTeX place the picture at its true size.
func resolutionChunk(dpi int) []byte {
	perMetre := uint32(math.Round(float64(dpi) / 0.0254))
	chunk := []byte("\x00\x00\x00\x09pHYs")
	chunk = append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(chunk, perMetre), perMetre), 1)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

type raster struct {
	*vgimg.Canvas
	typesetter
	height float64
}

func (r *raster) point(p point) vg.Point {
	return vg.Point{X: vg.Length(p.x), Y: vg.Length(r.height - p.y)}
}

func (r *raster) path(points []point) vg.Path {
	path := make(vg.Path, 0, len(points)+1)
	path.Move(r.point(points[0]))
	for _, p := range points[1:] {
		path.Line(r.point(p))
	}
	return path
}

func (r *raster) shape(s *shape) {
	r.SetColor(s.colour)
	if s.width == 0 {
		path := r.path(s.points)
		path.Close()
		r.Fill(path)
		return
	}
	var dashes []vg.Length
	for _, d := range s.dashes {
		dashes = append(dashes, vg.Length(d))
	}
	r.SetLineWidth(vg.Length(s.width))
	r.SetLineDash(dashes, 0)
	piece := 24 // the rasteriser's time grows with the square of the crossings in a row of pixels
	if dashes != nil {
		piece = len(s.points)
	}
	for i := 0; i+1 < len(s.points); i += piece {
		r.Stroke(r.path(s.points[i:min(i+piece+1, len(s.points))]))
	}
}

// text fills the outlines of the letters, which stay sharp at any angle.
func (r *raster) text(t *run) error {
	var path vg.Path
	offset := -t.align * t.width
	for _, letter := range t.text {
		g := r.glyph(letter, t.bold)
		segments, err := fonts()[t.bold].LoadGlyph(&r.buffer, g.index, fixed.Int26_6(unitsPerEm), nil)
		if err != nil {
			return err
		}
		at := func(p fixed.Point26_6) vg.Point {
			return r.point(t.along(offset+float64(p.X)*t.size/unitsPerEm, -float64(p.Y)*t.size/unitsPerEm))
		}
		for _, s := range segments {
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(at(s.Args[0]))
			case sfnt.SegmentOpLineTo:
				path.Line(at(s.Args[0]))
			default: // TrueType has only quadratic curves
				path.QuadTo(at(s.Args[0]), at(s.Args[1]))
			}
		}
		offset += g.advance * t.size
	}
	r.SetColor(t.colour)
	r.Fill(path)
	return nil
}
