package report

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Format gives a number to three significant digits, for prose: 0.0123, 7.2, 839, 19,400, 1.5e-7. NaN is "n/a".
func Format(x float64) string {
	if math.IsNaN(x) {
		return "n/a"
	}
	x = round(x, 3)
	if size := math.Abs(x); size != 0 && (size < 1e-4 || size >= 1e12) {
		return scientific(x)
	}
	return grouped(strconv.FormatFloat(x, 'f', -1, 64))
}

// round keeps the given number of significant digits, and drops the sign of zero.
func round(x float64, digits int) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	if err != nil {
		return x // rounding would overflow
	}
	if rounded == 0 {
		return 0
	}
	return rounded
}

func scientific(x float64) string {
	if math.IsInf(x, 0) {
		return string(appendExact(nil, x))
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', 2, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".") + "e" + strconv.Itoa(power)
}

// grouped puts commas between the thousands of a decimal number.
func grouped(number string) string {
	end := strings.IndexByte(number+".", '.')
	for i := end - 3; i > 0 && number[i-1] != '-'; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// appendExact writes the shortest text that reads back as x. NaN is nothing.
func appendExact(b []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return b
	case math.IsInf(x, 1):
		return append(b, "inf"...)
	case math.IsInf(x, -1):
		return append(b, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e15):
		return strconv.AppendFloat(b, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, x, 'f', -1, 64)
}

// readable gives a number for a table that people read: four significant digits, and every digit before the point.
// A number that needs no rounding is not padded with zeros.
func readable(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case size == 0:
		return "0"
	case size < 1e-4 || size >= 1e12:
		return scientific(x)
	case size >= 1000:
		return grouped(strconv.FormatFloat(x, 'f', 0, 64))
	}
	rounded := round(x, 4)
	decimals := -1
	if rounded != round(x, 12) {
		decimals = 3 - int(math.Floor(math.Log10(math.Abs(rounded))+1e-9))
	}
	return grouped(strconv.FormatFloat(rounded, 'f', decimals, 64))
}

// shown gives a cell as people read it.
func (c Column) shown(row int) string {
	switch {
	case c.Text != nil:
		return oneLine(c.Text(row))
	case c.Number != nil:
		return readable(c.Number(row))
	}
	return grouped(strconv.FormatInt(c.Integer(row), 10))
}

// oneLine is [plain] with line ends and tabs as spaces.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, plain(s))
}

// plain replaces the characters that could drive a terminal or reorder a line. It keeps line ends and tabs.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}
