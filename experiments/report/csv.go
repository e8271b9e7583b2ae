package report

import (
	"io"
	"strconv"
	"strings"
)

func writeCSV(w io.Writer, t Table, _ string) error {
	const chunk = 256 << 10
	var b []byte
	for i, c := range t.Columns {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendField(b, c.Name)
	}
	b = append(b, '\n')
	for row := range t.Rows {
		start := len(b)
		for i := range t.Columns {
			if i > 0 {
				b = append(b, ',')
			}
			switch c := &t.Columns[i]; {
			case c.Number != nil:
				b = appendExact(b, c.Number(row))
			case c.Integer != nil:
				b = strconv.AppendInt(b, c.Integer(row), 10)
			default:
				b = appendField(b, c.Text(row))
			}
		}
		if len(b) == start {
			b = append(b, `""`...) // readers skip an empty line
		}
		if b = append(b, '\n'); len(b) >= chunk {
			if _, err := w.Write(b); err != nil {
				return err
			}
			b = b[:0]
		}
	}
	_, err := w.Write(b)
	return err
}

// appendField writes text as a CSV field. Semicolons and tabs are quoted too, since some spreadsheets split on them.
func appendField(b []byte, s string) []byte {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if formula(s) {
		s = "'" + s
	}
	for i := range len(s) {
		switch s[i] {
		case ',', '"', '\n', '\r', ';', '\t':
			return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
		}
	}
	return append(b, s...)
}

// formula reports whether a spreadsheet would compute s, in which case it is written after an apostrophe. Numbers such
// as -1 are left alone. Text that already has such apostrophes gets one more, so that [unguarded] can undo it.
func formula(s string) bool {
	if s == "" || s[0] > '@' {
		return false
	}
	s = strings.TrimLeft(s, "' \t\r\n")
	if len(s) < 2 || !strings.ContainsRune("=+-@", rune(s[0])) {
		return false
	}
	_, err := strconv.ParseFloat(s, 64)
	return err != nil
}

func unguarded(field string) string {
	if formula(field) {
		return strings.TrimPrefix(field, "'")
	}
	return field
}
