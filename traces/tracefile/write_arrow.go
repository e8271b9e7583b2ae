package tracefile

import (
	"bufio"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"harness/traces"
	"harness/traces/tracefile/internal/columnar"
)

func writeArrow(w *bufio.Writer, t *traces.Table) error {
	columns := columnsOf(t)
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = Schema().Field(int(c.field))
	}
	version := arrow.NewMetadata([]string{columnar.VersionKey}, []string{columnar.Version})
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, &version))
	defer builder.Release()
	out, err := ipc.NewFileWriter(w, ipc.WithSchema(builder.Schema()))
	if err != nil {
		return err
	}
	var end int
	for start := 0; start < t.Len(); start = end {
		end = batchEnd(t, start, t.Len())
		for i := range columns {
			columns[i].build(builder.Field(i), t, start, end)
		}
		batch := builder.NewRecordBatch()
		err := out.Write(batch)
		if batch.Release(); err != nil {
			return err
		}
	}
	return out.Close()
}

// batchEnd returns where the batch that begins at start should end, at limit or before.
func batchEnd(t *traces.Table, start, limit int) int {
	end := min(start+batchRows, limit)
	for offsets := t.Prefixes.Offsets; offsets != nil && end > start+1 && 8*(offsets[end]-offsets[start]) > batchBytes; {
		end = (start + end + 1) / 2
	}
	return end
}

func (c *column) build(builder array.Builder, t *traces.Table, start, end int) {
	builder.Reserve(end - start)
	for row := start; row < end; row++ {
		if !c.has(row) {
			builder.AppendNull()
			continue
		}
		switch b := builder.(type) {
		case *array.Int32Builder:
			b.Append(c.ints[row])
		case *array.Float64Builder:
			b.Append(c.floats[row])
		case *array.StringBuilder:
			b.Append(c.labels.At(row))
		case *array.ListBuilder:
			b.Append(true)
			b.ValueBuilder().(*array.Uint64Builder).AppendValues(t.Prefixes.At(row), nil)
		}
	}
}

// has reports whether a row's cell is not null.
func (c *column) has(row int) bool {
	if c.floats != nil {
		return !math.IsNaN(c.floats[row])
	}
	return c.labels.Codes == nil || c.labels.At(row) != ""
}
