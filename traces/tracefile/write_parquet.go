package tracefile

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"harness/traces"
	"harness/traces/tracefile/internal/columnar"
)

const rowGroupRows = 16 * batchRows

func writeParquet(w *bufio.Writer, t *traces.Table) error {
	columns := columnsOf(t)
	nodes := make(schema.FieldList, len(columns))
	properties := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithBatchSize(8192),
	}
	for i, c := range columns {
		nodes[i] = c.parquetNode()
		if c.labels.Codes != nil {
			properties = append(properties, parquet.WithDictionaryFor(c.name, true), parquet.WithStatsFor(c.name, false))
		}
	}
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes, -1))
	out, err := file.NewParquetWriterWithError(w, root, file.WithWriterProps(parquet.NewWriterProperties(properties...)))
	if err != nil {
		return err
	}
	for start := 0; start < t.Len(); start += rowGroupRows {
		if err := writeRowGroup(out, t, columns, start, min(start+rowGroupRows, t.Len())); err != nil {
			return err
		}
	}
	return errors.Join(out.AppendKeyValueMetadata(columnar.VersionKey, columnar.Version), out.Close())
}

func (c *column) parquetNode() schema.Node {
	required, optional := parquet.Repetitions.Required, parquet.Repetitions.Optional
	switch {
	case c.ints != nil:
		return schema.NewInt32Node(c.name, required, -1)
	case c.field == arrival:
		return schema.NewFloat64Node(c.name, required, -1)
	case c.floats != nil:
		return schema.NewFloat64Node(c.name, optional, -1)
	case c.offsets != nil:
		id := schema.MustPrimitive(schema.NewPrimitiveNodeLogical("element", required, schema.NewIntLogicalType(64, false), parquet.Types.Int64, -1, -1))
		list := schema.MustGroup(schema.NewGroupNode("list", parquet.Repetitions.Repeated, schema.FieldList{id}, -1))
		return schema.MustGroup(schema.NewGroupNodeLogical(c.name, required, schema.FieldList{list}, schema.NewListLogicalType(), -1))
	}
	if c.isCategory() {
		optional = required
	}
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(c.name, optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1))
}

func writeRowGroup(out *file.Writer, t *traces.Table, columns []column, first, limit int) error {
	group, err := out.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	var page parquetPage
	for i := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		if c := &columns[i]; c.isCategory() {
			if err := writeCodes(chunk, c.labels.Names, c.labels.Codes[first:limit]); err != nil {
				return err
			}
			continue
		}
		var end int
		for start := first; start < limit; start = end {
			end = batchEnd(t, start, limit)
			if err := page.write(chunk, &columns[i], t, start, end); err != nil {
				return err
			}
		}
	}
	return group.Close()
}

// isCategory reports whether a column has a few distinct names and no blank, so that its codes can be stored as they are.
func (c *column) isCategory() bool {
	names := c.labels.Names
	return c.labels.Codes != nil && len(names) <= 1000 && !slices.Contains(names, "") &&
		len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// writeCodes spares the writer from looking up every row's text in its dictionary.
func writeCodes(chunk file.ColumnChunkWriter, names []string, codes []int32) error {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(names, nil)
	if err := chunk.CurrentEncoder().(interface{ PutDictionary(arrow.Array) error }).PutDictionary(builder.NewArray()); err != nil {
		return err
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(codes))}
	return chunk.WriteDictIndices(array.NewInt32Data(array.NewData(arrow.PrimitiveTypes.Int32, len(codes), buffers, nil, 0, 0)), nil, nil)
}

// A parquetPage is room for the values of some rows, and for the levels that say where nulls and lists are.
type parquetPage struct {
	defined, repeated []int16
	floats            []float64
	ids               []int64
	texts             []parquet.ByteArray
	bytes             []byte
}

func (p *parquetPage) write(chunk file.ColumnChunkWriter, c *column, t *traces.Table, start, end int) (err error) {
	p.defined, p.repeated, p.floats, p.ids, p.texts = p.defined[:0], p.repeated[:0], p.floats[:0], p.ids[:0], p.texts[:0]
	p.bytes = p.bytes[:0]
	switch w := chunk.(type) {
	case *file.Int32ColumnChunkWriter:
		_, err = w.WriteBatch(c.ints[start:end], nil, nil)
	case *file.Float64ColumnChunkWriter:
		for row := start; row < end; row++ {
			if p.define(c.has(row)) {
				p.floats = append(p.floats, c.floats[row])
			}
		}
		_, err = w.WriteBatch(p.floats, p.defined, nil)
	case *file.ByteArrayColumnChunkWriter:
		for row := start; row < end; row++ {
			if name := c.labels.At(row); p.define(name != "") {
				p.bytes = append(p.bytes, name...)
				p.texts = append(p.texts, p.bytes[len(p.bytes)-len(name):])
			}
		}
		_, err = w.WriteBatch(p.texts, p.defined, nil)
	case *file.Int64ColumnChunkWriter:
		for row := start; row < end; row++ {
			p.addList(t.Prefixes.At(row))
		}
		_, err = w.WriteBatch(p.ids, p.defined, p.repeated)
	default:
		err = fmt.Errorf("no writer for the column %s", c.name)
	}
	return err
}

func (p *parquetPage) define(has bool) bool {
	level := int16(0)
	if has {
		level = 1
	}
	p.defined = append(p.defined, level)
	return has
}

func (p *parquetPage) addList(ids []uint64) {
	if len(ids) == 0 {
		p.defined, p.repeated = append(p.defined, 0), append(p.repeated, 0)
	}
	for i, id := range ids {
		p.defined, p.repeated, p.ids = append(p.defined, 1), append(p.repeated, int16(min(i, 1))), append(p.ids, int64(id))
	}
}
