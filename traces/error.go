package traces

import (
	"strconv"
	"strings"
)

// An Error is a fault in an input file, or in the options for reading it.
type Error struct {
	File    string // "" when the fault is in the options
	Line    int    // from 1; the row, in a binary file; 0 when the fault is in no one place
	Column  string // the column or key as the file spells it; "" when there is none
	Problem string // the cause, then "; " and the remedy
}

// Error reads like `day1.csv:812: column "output_tokens": -3 is negative`.
func (e *Error) Error() string {
	var b strings.Builder
	if e.File != "" {
		b.WriteString(e.File)
		if e.Line > 0 {
			b.WriteString(":" + strconv.Itoa(e.Line))
		}
		b.WriteString(": ")
	}
	if e.Column != "" {
		b.WriteString("column " + strconv.Quote(e.Column) + ": ")
	}
	return b.String() + e.Problem
}

// BadInput marks the error as the user's to mend.
func (*Error) BadInput() bool { return true }
