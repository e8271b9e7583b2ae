// Package textfile reads text as people and spreadsheets save it: in any common encoding, with any line ends, and,
// for tables, with any delimiter, decimal mark or title rows.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"harness/traces"
)

// Decode returns text as [NewReader] gives it. Data that is not text is a [traces.Error] that names no file.
func Decode(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	if err == nil && bytes.IndexByte(text, 0) >= 0 {
		return nil, &traces.Error{Problem: notText}
	}
	return text, err
}

const notText = "this is not a text file; save it as plain text in UTF-8"

// NewReader turns UTF-8, UTF-16 or UTF-32 into UTF-8 with no byte order marks and with \n for every line end.
// A byte that is not valid UTF-8 is taken as Windows-1252.
func NewReader(r io.Reader) io.Reader {
	source := bufio.NewReaderSize(r, 64<<10)
	head, err := source.Peek(256)
	r = source
	if err != nil { // Peek has consumed the error
		r = io.MultiReader(bytes.NewReader(head), failing{err})
	}
	if wide := wideEncoding(head); wide != nil {
		r = wide.NewDecoder().Reader(r)
	}
	return transform.NewReader(r, &cleaner{})
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// wideEncoding recognises UTF-16 and UTF-32 by their marks, and unmarked UTF-16 by the zero half of ASCII characters.
func wideEncoding(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/8:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/8:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// A cleaner mends line ends and stray bytes. It drops a byte order mark at the start of any line, where joining
// files leaves one, and the Ctrl-Z with which DOS ends a file.
type cleaner struct {
	afterCR, midLine bool
}

const ctrlZ = 0x1a

func (c *cleaner) Reset() { *c = cleaner{} }

func (c *cleaner) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		rest := src[nSrc:]
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		r, size := rune(rest[0]), 1
		if r >= utf8.RuneSelf {
			if !atEOF && !utf8.FullRune(rest) {
				return nDst, nSrc, transform.ErrShortSrc
			}
			if r, size = utf8.DecodeRune(rest); size == 1 {
				r = charmap.Windows1252.DecodeByte(rest[0])
			}
		}
		nSrc += size
		switch {
		case r == '\n' && c.afterCR, !c.midLine && (r == '\ufeff' || r == ctrlZ):
		case r == '\r' || r == '\n':
			dst[nDst] = '\n'
			nDst++
			c.midLine = false
		default:
			nDst += utf8.EncodeRune(dst[nDst:], r)
			n := copy(dst[nDst:], src[nSrc:nSrc+plainRun(src[nSrc:], len(dst)-nDst)])
			nDst, nSrc, c.midLine = nDst+n, nSrc+n, dst[nDst+n-1] != '\n'
		}
		c.afterCR = r == '\r'
	}
	return nDst, nSrc, nil
}

// plainRun counts the leading bytes, up to limit, that need no mending: ASCII other than CR and Ctrl-Z.
func plainRun(s []byte, limit int) int {
	s = s[:min(len(s), limit)]
	const ones = 0x0101010101010101
	n := 0
	for ; n+8 <= len(s); n += 8 { // eight at a time: subtracting 1 sets the high bit of a byte that the XOR made 0
		if w := binary.LittleEndian.Uint64(s[n:]); (w|((w^ones*'\r')-ones)|((w^ones*ctrlZ)-ones))&(ones*0x80) != 0 {
			break
		}
	}
	for n < len(s) && s[n] < utf8.RuneSelf && s[n] != '\r' && s[n] != ctrlZ {
		n++
	}
	return n
}
