package figures

import (
	"image/color"
	"slices"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

type textStyle struct {
	size   float64
	bold   bool
	colour color.NRGBA
}

func (s textStyle) height(lines int) float64 { return 1.22 * s.size * float64(lines) }

// baseline is the distance from the top of a line to its baseline.
func (s textStyle) baseline() float64 { return 0.96 * s.size }

// The face is Liberation Sans, whose letters are as wide as those of Arial and Helvetica: an SVG fits with any of them.
func fontFile(bold bool) []byte {
	if bold {
		return liberationsansbold.TTF
	}
	return liberationsansregular.TTF
}

var fonts = sync.OnceValue(func() map[bool]*sfnt.Font {
	parsed := map[bool]*sfnt.Font{}
	for _, bold := range []bool{false, true} {
		f, err := sfnt.Parse(fontFile(bold))
		if err != nil {
			panic(err) // the font is compiled in
		}
		parsed[bold] = f
	}
	return parsed
})

const (
	unitsPerEm   = 2048
	missingGlyph = '□'
)

type glyphKey struct {
	r    rune
	bold bool
}

type glyph struct {
	index   sfnt.GlyphIndex
	advance float64 // in ems
	missing bool
}

// A typesetter measures text. It serves one goroutine.
type typesetter struct {
	buffer sfnt.Buffer
	glyphs map[glyphKey]glyph
}

func (t *typesetter) glyph(r rune, bold bool) glyph {
	g, known := t.glyphs[glyphKey{r, bold}]
	if known {
		return g
	}
	f := fonts()[bold]
	g.index, _ = f.GlyphIndex(&t.buffer, r)
	if g.missing = g.index == 0; g.missing {
		g.index, _ = f.GlyphIndex(&t.buffer, missingGlyph)
		g.advance = 1 // room for the letter that a browser will find elsewhere
	} else {
		advance, _ := f.GlyphAdvance(&t.buffer, g.index, fixed.Int26_6(unitsPerEm), font.HintingNone)
		g.advance = float64(advance) / unitsPerEm
	}
	if t.glyphs == nil {
		t.glyphs = map[glyphKey]glyph{}
	}
	t.glyphs[glyphKey{r, bold}] = g
	return g
}

func (t *typesetter) advance(s string, style textStyle) (sum float64) {
	for _, r := range s {
		sum += t.glyph(r, style.bold).advance * style.size
	}
	return sum
}

func (t *typesetter) width(s string, style textStyle) (sum float64) {
	for _, piece := range scripts(s) {
		sum += piece.scale * t.advance(piece.text, style)
	}
	return sum
}

func (t *typesetter) widest(lines []string, style textStyle) (most float64) {
	for _, line := range lines {
		most = max(most, t.width(line, style))
	}
	return most
}

// wrap breaks text into lines no wider than width: at spaces, else after punctuation, else anywhere.
// Text that needs more than 12 lines ends in an ellipsis.
func (t *typesetter) wrap(text string, style textStyle, width float64) []string {
	const mostLines = 12
	var lines []string
	for paragraph := range strings.SplitSeq(text, "\n") {
		rest := []rune(strings.Join(strings.Fields(printable(paragraph)), " "))
		for len(rest) > 0 && len(lines) <= mostLines {
			end := t.lineEnd(rest, style, width)
			lines = append(lines, strings.TrimSpace(string(rest[:end])))
			rest = rest[end:]
		}
	}
	if len(lines) > mostLines {
		last := []rune(lines[mostLines-1])
		return append(lines[:mostLines-1], string(last[:max(0, len(last)-3)])+"…")
	}
	return lines
}

func (t *typesetter) lineEnd(text []rune, style textStyle, width float64) int {
	used, space, punctuation := 0.0, 0, 0
	for i, r := range text {
		if r == ' ' {
			space = i + 1
		}
		if used += t.width(string(r), style); used > width+1e-6 && i > 0 {
			for _, end := range []int{space, punctuation, i} {
				if end > 0 {
					return end
				}
			}
		}
		if strings.ContainsRune("_./-:,=@", r) {
			punctuation = i + 1
		}
	}
	return len(text)
}

// printable turns control characters, which XML cannot hold, into spaces.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, s)
}

// A script is a piece of text that is all normal, raised or lowered.
type script struct {
	text        string
	scale, rise float64 // as shares of the font size
}

const (
	levelRunes   = "0123456789−+"
	raisedRunes  = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
	loweredRunes = "₀₁₂₃₄₅₆₇₈₉₋₊"
)

func scripts(s string) []script {
	if s != "" && !strings.ContainsAny(s, raisedRunes+loweredRunes) {
		return []script{{text: s, scale: 1}}
	}
	var pieces []script
	for _, r := range s {
		next := script{string(r), 1, 0}
		if i := slices.Index([]rune(raisedRunes), r); i >= 0 {
			next = script{string([]rune(levelRunes)[i]), 0.72, 0.36}
		} else if i := slices.Index([]rune(loweredRunes), r); i >= 0 {
			next = script{string([]rune(levelRunes)[i]), 0.72, -0.16}
		}
		if last := len(pieces) - 1; last >= 0 && pieces[last].rise == next.rise {
			pieces[last].text += next.text
		} else {
			pieces = append(pieces, next)
		}
	}
	return pieces
}
