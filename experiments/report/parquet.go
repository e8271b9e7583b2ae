package report

import (
	"errors"
	"io"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const rowGroup = 1 << 18 // rows

// writeParquet writes text as UTF-8 strings, counts as int64, and numbers as doubles in which NaN is null.
func writeParquet(w io.Writer, t Table, synthetic string) error {
	var fields schema.FieldList
	for _, c := range t.Columns {
		switch c.kind() {
		case numberType:
			fields = append(fields, schema.NewFloat64Node(c.Name, parquet.Repetitions.Optional, -1))
		case integerType:
			fields = append(fields, schema.NewInt64Node(c.Name, parquet.Repetitions.Required, -1))
		default:
			node, err := schema.NewPrimitiveNodeLogical(c.Name, parquet.Repetitions.Required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)
			if err != nil {
				return err
			}
			fields = append(fields, node)
		}
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	if err != nil {
		return err
	}
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	writer, err := file.NewParquetWriterWithError(struct{ io.Writer }{w}, root, file.WithWriterProps(properties)) // w stays open
	if err != nil {
		return err
	}
	if synthetic != "" {
		err = writer.AppendKeyValueMetadata("synthetic", synthetic)
	}
	for first := 0; first < t.Rows && err == nil; first += rowGroup {
		err = writeRowGroup(writer, t.Columns, first, min(first+rowGroup, t.Rows))
	}
	return errors.Join(err, writer.Close())
}

func writeRowGroup(writer *file.Writer, columns []Column, first, end int) error {
	group, err := writer.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, c := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return err
		}
		switch chunk := chunk.(type) {
		case *file.Float64ColumnChunkWriter:
			values, present := make([]float64, 0, end-first), make([]int16, end-first)
			for i := range present {
				if x := c.Number(first + i); !math.IsNaN(x) {
					values, present[i] = append(values, x), 1
				}
			}
			_, err = chunk.WriteBatch(values, present, nil)
		case *file.Int64ColumnChunkWriter:
			values := make([]int64, end-first)
			for i := range values {
				values[i] = c.Integer(first + i)
			}
			_, err = chunk.WriteBatch(values, nil, nil)
		case *file.ByteArrayColumnChunkWriter:
			values := make([]parquet.ByteArray, end-first)
			for i := range values {
				values[i] = []byte(strings.ToValidUTF8(c.Text(first+i), "\uFFFD"))
			}
			_, err = chunk.WriteBatch(values, nil, nil)
		}
		if err != nil {
			return err
		}
	}
	return group.Close()
}
