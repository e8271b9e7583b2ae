package figures

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"image/png"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harness/stats/testenv"
)

var keep = flag.String("gallery", "", "a folder in which to keep the test figures, to look at them")

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func encoded(t failer, write func(io.Writer) error) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := write(&b); err != nil {
		t.Fatalf("%v", err)
	}
	return b.Bytes()
}

func (r *run) corners() []point {
	start := -r.align * r.width
	return []point{r.along(start, 0), r.along(start+r.width, 0.7*r.size), r.along(start, 0.7*r.size), r.along(start+r.width, 0)}
}

// checkPage fails if anything is clipped or not a number, or the SVG is not XML.
func checkPage(t failer, p *Picture) {
	t.Helper()
	page := box{0, 0, p.width, p.height}
	for _, item := range p.items {
		if item.run != nil && slices.ContainsFunc(item.run.corners(), func(p point) bool { return !page.holds(p) }) {
			t.Fatalf("%q at %v leaves the page %v", item.run.text, item.run.at, page)
		}
		if item.shape != nil && slices.ContainsFunc(item.shape.points, func(p point) bool { return !page.holds(p) }) {
			t.Fatalf("a shape leaves the page %v: %v", page, item.shape.points)
		}
	}
	for decoder := xml.NewDecoder(bytes.NewReader(encoded(t, p.SVG))); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatalf("%v", err)
		}
	}
}

func TestGalleryIsWholeAndNoTextOverlaps(t *testing.T) {
	for _, f := range gallery() {
		t.Run(f.Name, func(t *testing.T) {
			p := Draw(f)
			picture := encoded(t, p.PNG)
			if *keep != "" {
				for ending, data := range map[string][]byte{".png": picture, ".svg": encoded(t, p.SVG), ".pdf": encoded(t, p.PDF)} {
					if err := os.WriteFile(filepath.Join(*keep, f.Name+ending), data, 0o666); err != nil {
						t.Fatal(err)
					}
				}
			}
			checkPage(t, p)
			if image, err := png.Decode(bytes.NewReader(picture)); err != nil || math.Abs(float64(image.Bounds().Dx())-p.width*200/72) > 1 {
				t.Fatalf("not a PNG of 200 dots per inch: %v", err)
			}
			var boxes []box
			for _, item := range p.items {
				if r := item.run; r != nil && r.angle != 45 {
					a, b := r.corners()[0], r.corners()[1]
					here := box{min(a.x, b.x), min(a.y, b.y), max(a.x, b.x), max(a.y, b.y)}.grown(-0.05)
					if slices.ContainsFunc(boxes, here.overlaps) {
						t.Errorf("%q overlaps other text", r.text)
					}
					boxes = append(boxes, here)
				}
			}
		})
	}
}

func TestBytesRepeat(t *testing.T) {
	a, b := Draw(interaction()), Draw(interaction())
	for i, pair := range [][2]func(io.Writer) error{{a.PNG, b.PNG}, {a.SVG, b.SVG}, {a.PDF, b.PDF}} {
		if !bytes.Equal(encoded(t, pair[0]), encoded(t, pair[1])) {
			t.Errorf("format %d differs from one drawing to the next", i)
		}
	}
}

func TestPDFHoldsGreekLetters(t *testing.T) {
	command := exec.Command(testenv.Program(t, "pdftotext"), "-enc", "UTF-8", "-", "-")
	f := sweep()
	f.Title = "α ± σ (日本 🙂)"
	command.Stdin = bytes.NewReader(encoded(t, Draw(f).PDF))
	text, err := command.Output()
	for _, want := range []string{"ρ = λ/μ", "α ± σ", "Pollaczek–Khinchine"} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("no %q in %q (%v)", want, text, err)
		}
	}
}

// A point must lie where the tick labels say that it does.
func TestPointsAgreeWithTickLabels(t *testing.T) {
	for _, log := range []bool{false, true} {
		p := Draw(Figure{Panels: []Panel{{X: Axis{Log: log}, Y: Axis{Categories: []string{"first", "second", "third"}},
			Series: []Series{{Kind: Points, X: []float64{20, 50, 80}, Y: []float64{0, 1, 2}}}}}})
		labels := map[string]point{}
		var dots []point
		for _, item := range p.items {
			if item.run != nil {
				labels[item.run.text] = item.run.at
			} else if item.shape.colour == rgb(palette[0]) {
				dots = append(dots, between(item.shape.points[0], item.shape.points[8], 0.5))
			}
		}
		for i, names := range [][2]string{{"20", "first"}, {"50", "second"}, {"80", "third"}} {
			if math.Abs(dots[i].x-labels[names[0]].x) > 0.01 || math.Abs(dots[i].y-labels[names[1]].y) > 4 {
				t.Errorf("log %v: the point %v is at %v, and the labels at %v", log, names, dots[i], labels)
			}
		}
		want := 0.5
		if log {
			want = math.Log(2.5) / math.Log(4)
		}
		if got := (dots[1].x - dots[0].x) / (dots[2].x - dots[0].x); math.Abs(got-want) > 1e-9 || dots[0].y > dots[1].y {
			t.Errorf("log %v: 50 lies %v of the way from 20 to 80, want %v", log, got, want)
		}
	}
}

func TestEveryRangeHasTwoDistinctLabels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScale(Axis{Log: rapid.Bool().Draw(t, "log")})
		low := math.Pow(10, rapid.Float64Range(-12, 12).Draw(t, "low"))
		s.include(low)
		s.include(low * (1 + math.Pow(10, rapid.Float64Range(-4, 12).Draw(t, "span"))))
		s.settle()
		var labels []string
		for _, tick := range new(canvas).numberTicks(s, rapid.Float64Range(66, 400).Draw(t, "length"), false) {
			labels = append(labels, tick.lines...)
		}
		if len(labels) < 2 || len(slices.Compact(slices.Clone(labels))) < len(labels) {
			t.Fatalf("labels %q for %v to %v", labels, s.low, s.high)
		}
	})
}

func TestThinKeepsPeaksGapsAndOutliers(t *testing.T) {
	const n = 300000
	x, y := sample(n, func(i float64) float64 { return i }), sample(n, math.Sin)
	y[123457], y[200001], y[250000] = 50, -70, math.NaN()
	for _, kind := range []Kind{Line, Steps, Points, Stacked} {
		f := Figure{Panels: []Panel{{Series: []Series{{Kind: kind, X: x, Y: y}}}}}
		s := Thin(f).Panels[0].Series[0]
		peak := slices.Index(s.Y, 50)
		if len(s.X) > mostDots || peak < 0 || s.X[peak] != 123457 || !slices.Contains(s.Y, -70) {
			t.Errorf("%s: %d points, peak at index %d", kind, len(s.X), peak)
		}
		if kind == Line && !slices.ContainsFunc(s.Y, math.IsNaN) {
			t.Error("the gap was closed")
		}
		if !bytes.Equal(encoded(t, Draw(f).SVG), encoded(t, Draw(Thin(f)).SVG)) || len(f.Panels[0].Series[0].X) != n {
			t.Errorf("%s: thinning changed the picture or its argument", kind)
		}
	}
}

func TestAnyFigureStaysOnItsPage(t *testing.T) {
	number := rapid.OneOf(rapid.Float64Range(-3, 9), rapid.Float64(),
		rapid.SampledFrom([]float64{0, 0.5, 1, 2, math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, 1e299, -1e299}))
	numbers := rapid.SliceOfN(number, 0, 4)
	text := rapid.OneOf(rapid.StringN(0, 12, -1), rapid.SampledFrom([]string{"", "<b>&\x00\xff", strings.Repeat("wide ", 30), strings.Repeat("W", 90)}))
	axis := rapid.Custom(func(t *rapid.T) Axis {
		return Axis{text.Draw(t, "label"), rapid.Bool().Draw(t, "log"), rapid.Bool().Draw(t, "zero"), rapid.SliceOfN(text, 0, 3).Draw(t, "categories"),
			rapid.Ptr(number, true).Draw(t, "min"), rapid.Ptr(number, true).Draw(t, "max")}
	})
	series := rapid.Custom(func(t *rapid.T) Series {
		v := rapid.SliceOfN(numbers, 6, 6).Draw(t, "values")
		return Series{Name: text.Draw(t, "name"), Kind: rapid.SampledFrom([]Kind{"", Line, Steps, Points, LinePoints, Bars, Histogram, Stacked}).Draw(t, "kind"),
			X: v[0], Y: v[1], XLow: v[2], XHigh: v[3], YLow: v[4], YHigh: v[5], Labels: rapid.SliceOfN(rapid.StringN(0, 9, -1), 0, 2).Draw(t, "labels"),
			Hollow: rapid.SliceOfN(rapid.Bool(), 0, 2).Draw(t, "hollow"), Dashed: rapid.Bool().Draw(t, "dashed")}
	})
	panel := rapid.Custom(func(t *rapid.T) Panel {
		p := Panel{Title: text.Draw(t, "title"), X: axis.Draw(t, "x"), Y: axis.Draw(t, "y"), Series: rapid.SliceOfN(series, 0, 3).Draw(t, "series"),
			Marks: []Mark{{rapid.Bool().Draw(t, "vertical"), number.Draw(t, "at"), "mark"}}}
		if rapid.IntRange(0, 4).Draw(t, "heat") == 4 {
			p.Heat = &Heat{rapid.SliceOfN(numbers, 0, 3).Draw(t, "cells"), [][]string{{p.Title}}, p.Y.Label, p.X.Log}
		}
		return p
	})
	drawn := 0
	rapid.Check(t, func(t *rapid.T) {
		p := Draw(Figure{Title: text.Draw(t, "title"), Columns: rapid.IntRange(-1, 3).Draw(t, "columns"), SharedX: rapid.Bool().Draw(t, "x"),
			SharedY: rapid.Bool().Draw(t, "y"), Panels: rapid.SliceOfN(panel, 0, 3).Draw(t, "panels")})
		checkPage(t, p)
		if drawn++; drawn%20 == 0 { // these are slower
			encoded(t, p.PNG)
			encoded(t, p.PDF)
		}
	})
}

func BenchmarkInteractionPlot(b *testing.B) {
	for b.Loop() {
		p := Draw(interaction())
		encoded(b, p.PNG)
		encoded(b, p.SVG)
	}
}
