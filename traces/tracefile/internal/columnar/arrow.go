package columnar

import (
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"harness/traces/tracefile/internal/cells"
)

type arrowSource struct {
	schema  *arrow.Schema
	read    func() (arrow.RecordBatch, error)
	columns []cells.Column
	room    []cell
	batch   arrow.RecordBatch
	row     int   // in the batch
	rows    int64 // in the file
}

func openArrow(data *io.SectionReader, isFile bool) (_ *arrowSource, version string, err error) {
	rows, err := vetArrow(data, isFile)
	if err != nil {
		return nil, "", err
	}
	options := []ipc.Option{
		ipc.WithAllocator(newAllocator(data.Size())), ipc.WithMetadataSizeLimit(data.Size()), ipc.WithBodySizeLimit(data.Size()),
	}
	var reader interface {
		Schema() *arrow.Schema
		Read() (arrow.RecordBatch, error)
	}
	if isFile {
		reader, err = ipc.NewFileReader(data, options...)
	} else {
		reader, err = ipc.NewReader(data, options...)
	}
	if err != nil {
		return nil, "", err
	}
	version, _ = reader.Schema().Metadata().GetValue(VersionKey)
	return &arrowSource{schema: reader.Schema(), read: reader.Read, rows: rows}, version, nil
}

func (s *arrowSource) share(rows int) float64 { return float64(rows) / float64(max(s.rows, 1)) }

func (s *arrowSource) Names() []string {
	names := make([]string, s.schema.NumFields())
	for i := range names {
		names[i] = s.schema.Field(i).Name
	}
	return names
}

func (s *arrowSource) Select(columns []cells.Column) error {
	s.columns, s.room = columns, make([]cell, len(columns))
	return nil
}

func (s *arrowSource) next(values []cells.Value) (err error) {
	for s.batch == nil || s.row >= int(s.batch.NumRows()) {
		s.row = 0
		if s.batch, err = s.read(); err == io.EOF { //nolint:errorlint // a wrapped io.EOF means a file cut short
			return errEnd
		} else if err != nil {
			return err
		}
	}
	for i, c := range s.columns {
		if c.Index >= 0 {
			if values[i], err = s.room[i].fromArrow(c.Name, s.batch.Column(c.Index), s.row); err != nil {
				return err
			}
		}
	}
	s.row++
	return nil
}

func (c *cell) fromArrow(name string, column arrow.Array, row int) (cells.Value, error) {
	if row >= column.Len() {
		return cells.Value{}, errors.New("a column is shorter than its batch")
	}
	if column.IsNull(row) || column.DataType().ID() == arrow.NULL {
		return cells.Value{}, nil
	}
	if bits, signed, ok := integerAt(column, row); ok && signed {
		return c.signed(int64(bits)), nil
	} else if ok {
		return c.unsigned(bits), nil
	}
	switch a := column.(type) {
	case *array.Float64:
		return float(a.Value(row)), nil
	case *array.Float32:
		return float(float64(a.Value(row))), nil
	case interface{ Value(int) string }:
		return c.string(a.Value(row)), nil
	case interface{ Value(int) []byte }:
		return cells.Value{Text: a.Value(row)}, nil
	case *array.Decimal32, *array.Decimal64, *array.Decimal128:
		return c.string(a.ValueStr(row)), nil
	case *array.Timestamp:
		return instant(int64(a.Value(row)), perSecond(a.DataType().(*arrow.TimestampType).Unit)), nil
	case *array.Duration:
		return duration(int64(a.Value(row)), perSecond(a.DataType().(*arrow.DurationType).Unit)), nil
	case *array.Dictionary:
		return c.fromArrow(name, a.Dictionary(), a.GetValueIndex(row))
	case array.ListLike:
		return c.fromArrowList(name, a, row)
	}
	return cells.Value{}, unreadable(name, column.DataType())
}

func (c *cell) fromArrowList(name string, lists array.ListLike, row int) (cells.Value, error) {
	c.list = c.list[:0]
	ids := lists.ListValues()
	start, end := lists.ValueOffsets(row)
	for i := int(start); i < int(end); i++ {
		id, _, ok := integerAt(ids, i)
		if !ok {
			return cells.Value{}, unreadable(name, lists.DataType())
		} else if ids.IsNull(i) {
			return cells.Value{}, nullInList(name)
		}
		c.list = append(c.list, id)
	}
	return cells.Value{Kind: cells.List, List: c.list}, nil
}

func integerAt(column arrow.Array, i int) (bits uint64, signed, ok bool) {
	switch a := column.(type) {
	case *array.Int32:
		return uint64(a.Value(i)), true, true
	case *array.Int64:
		return uint64(a.Value(i)), true, true
	case *array.Uint64:
		return a.Value(i), false, true
	case *array.Uint32:
		return uint64(a.Value(i)), false, true
	case *array.Int16:
		return uint64(a.Value(i)), true, true
	case *array.Uint16:
		return uint64(a.Value(i)), false, true
	case *array.Int8:
		return uint64(a.Value(i)), true, true
	case *array.Uint8:
		return uint64(a.Value(i)), false, true
	}
	return 0, false, false
}

func perSecond(unit arrow.TimeUnit) int64 { return int64(time.Second / unit.Multiplier()) }
