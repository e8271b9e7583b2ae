package tracefile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A buffer holds one column of a batch in Arrow's layout, which costs far less per row than Arrow's builders.
// Rows are set in rising order, and those that are passed over are null.
type buffer interface {
	empty() bool
	// take hands the memory over to an array, and leaves the buffer empty.
	take(kind arrow.DataType, rows int) arrow.Array
}

// validity has a bit for each row of a batch that has a value.
type validity struct {
	bits  [batchRows / 8]byte
	count int
}

func (v *validity) mark(row int) {
	v.bits[uint(row)/8] |= 1 << (uint(row) % 8)
	v.count++
}

func (v *validity) empty() bool { return v.count == 0 }

func (v *validity) array(kind arrow.DataType, rows int, children []arrow.ArrayData, buffers ...*memory.Buffer) arrow.Array {
	bits := append([]byte(nil), v.bits[:bitutil.BytesForBits(int64(rows))]...)
	data := array.NewData(kind, rows, append([]*memory.Buffer{memory.NewBufferBytes(bits)}, buffers...), children, rows-v.count, 0)
	*v = validity{}
	return array.MakeFromData(data)
}

func bufferOf[T arrow.FixedWidthType](values []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

// numbers is a [buffer] of one number per row.
type numbers[T int32 | float64] struct {
	validity
	values []T
}

func (c *numbers[T]) set(row int, x T) {
	for len(c.values) < row {
		c.values = append(c.values, 0)
	}
	c.values = append(c.values, x)
	c.mark(row)
}

func (c *numbers[T]) take(kind arrow.DataType, rows int) arrow.Array {
	values := append(c.values, make([]T, rows-len(c.values))...)
	c.values = make([]T, 0, len(c.values)) // the next batch is likely to need as much
	return c.array(kind, rows, nil, bufferOf(values))
}

// lists is a [buffer] of one text, or one list of ids, per row.
type lists[T byte | uint64] struct {
	validity
	starts []int32
	items  []T
}

// reach starts every row up to the given one at the present end of the items.
func (c *lists[T]) reach(row int) {
	for len(c.starts) <= row {
		c.starts = append(c.starts, int32(len(c.items)))
	}
}

func (c *lists[T]) set(row int, items []T) {
	c.reach(row)
	c.items = append(c.items, items...)
	c.mark(row)
}

func (c *lists[T]) take(kind arrow.DataType, rows int) arrow.Array {
	used := len(c.starts)
	c.reach(rows)
	starts, items, n := bufferOf(c.starts), bufferOf(c.items), len(c.items)
	c.starts, c.items = make([]int32, 0, used+1), make([]T, 0, n*9/8)
	if list, ok := kind.(*arrow.ListType); ok {
		return c.array(kind, rows, []arrow.ArrayData{array.NewData(list.Elem(), n, []*memory.Buffer{nil, items}, nil, 0, 0)}, starts)
	}
	return c.array(kind, rows, nil, starts, items)
}
