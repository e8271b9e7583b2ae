// Package columnar reads Parquet and Arrow IPC row by row. The libraries below it panic on some damaged files;
// here that is an error like any other.
package columnar

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"harness/traces"
	"harness/traces/tracefile/internal/cells"
)

// The metadata that says which version of the native columns a file holds.
const (
	VersionKey = "harness.trace.version"
	Version    = "1"
)

// Open reads a Parquet file, an Arrow IPC file or an Arrow IPC stream. The name is for error messages.
func Open(name string, data *io.SectionReader) (_ *Table, err error) {
	g := &Table{name: name, kind: "Arrow"}
	defer g.guard(&err)
	var magic [4]byte
	if _, err := data.ReadAt(magic[:], 0); err != nil {
		return nil, err
	}
	var version string
	if string(magic[:]) == "PAR1" {
		g.kind = "Parquet"
		g.source, version, err = openParquet(data)
	} else {
		g.source, version, err = openArrow(data, string(magic[:]) == "ARRO")
	}
	if err == nil && version != "" && version != Version {
		err = &traces.Error{Problem: fmt.Sprintf("the trace is of version %.20q, and this program reads version %s; update it", version, Version)}
	}
	return g, err
}

// A source is a [cells.Reader] that may panic, and leaves locating its errors to the caller.
type source interface {
	Names() []string
	Select(columns []cells.Column) error
	// next returns errEnd after the last row, since io.EOF can also mean that the file is cut short.
	next(values []cells.Value) error
	// share returns about what part of the rows has been read, given how many that is.
	share(rows int) float64
}

var errEnd = errors.New("no more rows")

// A Table is a [cells.Reader] whose lines are its rows.
type Table struct {
	source
	name, kind string
	row        int
}

// Line returns the number of the row last read.
func (g *Table) Line() int { return g.row }

// Share returns about what part of the rows has been read.
func (g *Table) Share() float64 { return min(g.share(g.row), 1) }

// Select is as in [cells.Reader].
func (g *Table) Select(columns []cells.Column) (err error) {
	defer g.guard(&err)
	return g.source.Select(columns)
}

// Next is as in [cells.Reader].
func (g *Table) Next(values []cells.Value) (err error) {
	defer g.guard(&err)
	if err = g.next(values); err == nil {
		g.row++
	}
	return err
}

// guard, when deferred, turns a panic or any error into a [traces.Error].
func (g *Table) guard(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err == nil {
		return
	}
	var located *traces.Error
	switch {
	case errors.Is(*err, errEnd):
		*err = io.EOF
	case errors.As(*err, &located):
		located.File = g.name
		if g.row > 0 {
			located.Line = g.row + 1
		}
	default:
		*err = &traces.Error{File: g.name, Problem: fmt.Sprintf("the %s data is damaged or cut short (%.200s); fetch or write the file again", g.kind, *err)}
	}
}

func unreadable(column string, kind any) error {
	return &traces.Error{Column: column, Problem: fmt.Sprintf("its type is %.100s; store it as a number, a time, a text or a list of integers", fmt.Sprint(kind))}
}

func nullInList(column string) error {
	return &traces.Error{Column: column, Problem: "a list of ids holds a null; end the list before it"}
}

// A boundedAllocator refuses the absurd sizes that a damaged length asks for, which would otherwise end the program.
type boundedAllocator struct {
	memory.Allocator
	limit int
}

// newAllocator allows one buffer 64 MiB, or 1000 times the size of the file if that is more, but at most 2 GiB.
func newAllocator(fileSize int64) boundedAllocator {
	return boundedAllocator{memory.NewGoAllocator(), int(min(max(64<<20, 1000*fileSize), 1<<31-1))}
}

func (a boundedAllocator) check(size int) {
	if size > a.limit {
		panic(fmt.Sprintf("it asks for a buffer of %d bytes", size))
	}
}

func (a boundedAllocator) Allocate(size int) []byte {
	a.check(size)
	return a.Allocator.Allocate(size)
}

func (a boundedAllocator) Reallocate(size int, b []byte) []byte {
	a.check(size)
	return a.Allocator.Reallocate(size, b)
}

// A cell is a [cells.Value] with room of its own for digits and lists.
type cell struct {
	text []byte
	list []uint64
}

func (c *cell) signed(n int64) cells.Value {
	c.text = strconv.AppendInt(c.text[:0], n, 10)
	return cells.Value{Kind: cells.Integer, Float: float64(n), Text: c.text}
}

func (c *cell) unsigned(n uint64) cells.Value {
	c.text = strconv.AppendUint(c.text[:0], n, 10)
	return cells.Value{Kind: cells.Integer, Float: float64(n), Text: c.text}
}

func (c *cell) string(s string) cells.Value {
	c.text = append(c.text[:0], s...)
	return cells.Value{Text: c.text}
}

func float(x float64) cells.Value { return cells.Value{Kind: cells.Float, Float: x} }

func duration(ticks, perSecond int64) cells.Value {
	return cells.Value{Kind: cells.Seconds, Float: float64(ticks) / float64(perSecond)}
}

// instant takes a count of ticks since 1970.
func instant(ticks, perSecond int64) cells.Value {
	return cells.Value{Kind: cells.Instant, Unix: ticks / perSecond, Nanos: int32(ticks % perSecond * (1e9 / perSecond))}
}
