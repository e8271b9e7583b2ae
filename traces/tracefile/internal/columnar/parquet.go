package columnar

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"harness/traces/tracefile/internal/cells"
)

type parquetSource struct {
	reader  *file.Reader
	ticks   map[string]int64
	columns []cells.Column
	cursors []cursor
	group   int   // the next row group
	left    int64 // rows left in this one
}

func openParquet(data *io.SectionReader) (_ source, version string, err error) {
	if err := vetParquet(data); err != nil {
		return nil, "", err
	}
	properties := parquet.NewReaderProperties(newAllocator(data.Size()))
	reader, err := file.NewParquetReader(data, file.WithReadProps(properties))
	if err != nil {
		return nil, "", err
	}
	if found := reader.MetaData().KeyValueMetadata().FindValue(VersionKey); found != nil {
		version = *found
	}
	rows := int64(0)
	for i := range reader.NumRowGroups() {
		rows += reader.MetaData().RowGroup(i).NumRows()
	}
	if rows != reader.NumRows() {
		return nil, "", errors.New("its counts of rows disagree")
	}
	return &parquetSource{reader: reader, ticks: durations(reader.MetaData().KeyValueMetadata().FindValue("ARROW:schema"))}, version, nil
}

// durations returns the ticks per second of each column of durations. Parquet stores those as bare integers, and only
// the Arrow schema that data frames leave in the metadata tells them from seconds.
func durations(encodedSchema *string) map[string]int64 {
	if encodedSchema == nil {
		return nil
	}
	const endMark = "\xff\xff\xff\xff\x00\x00\x00\x00"
	message, _ := base64.StdEncoding.DecodeString(*encodedSchema)
	if !bytes.HasPrefix(message, []byte(endMark[:4])) { // from before 2019
		return nil
	}
	message = append(message, endMark...)
	described, _, err := openArrow(io.NewSectionReader(bytes.NewReader(message), 0, int64(len(message))), false)
	if err != nil { // a type that the library does not know must not cost the whole file
		return nil
	}
	ticks := map[string]int64{}
	for _, field := range described.schema.Fields() {
		if duration, ok := field.Type.(*arrow.DurationType); ok {
			ticks[field.Name] = perSecond(duration.Unit)
		}
	}
	return ticks
}

func (s *parquetSource) share(rows int) float64 {
	return float64(rows) / float64(max(s.reader.NumRows(), 1))
}

// Names calls a list by its own name, and a member of a struct by its dotted path.
func (s *parquetSource) Names() []string {
	columns := s.reader.MetaData().Schema
	names := make([]string, columns.NumColumns())
	for i := range names {
		if c := columns.Column(i); c.MaxRepetitionLevel() > 0 && len(c.ColumnPath()) <= 3 {
			names[i] = c.ColumnPath()[0]
		} else {
			names[i] = c.Path()
		}
	}
	return names
}

func (s *parquetSource) Select(columns []cells.Column) error {
	s.columns, s.cursors = columns, make([]cursor, len(columns))
	return nil
}

func (s *parquetSource) next(values []cells.Value) (err error) {
	for s.left <= 0 {
		if err := s.nextGroup(); err != nil {
			return err
		}
	}
	s.left--
	for i, c := range s.columns {
		if c.Index >= 0 {
			if values[i], err = s.cursors[i].row(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *parquetSource) nextGroup() error {
	for i := range s.cursors {
		if c := &s.cursors[i]; c.read != nil {
			if more, err := c.fill(); err != nil || more {
				return errors.Join(err, errors.New("a column is longer than its row group"))
			}
		}
	}
	if s.group == s.reader.NumRowGroups() {
		return errEnd
	}
	group := s.reader.RowGroup(s.group)
	s.group, s.left = s.group+1, group.NumRows()
	for i, c := range s.columns {
		if s.cursors[i] = (cursor{name: c.Name, ticks: s.ticks[c.Name]}); c.Index < 0 || s.left == 0 {
			continue
		}
		chunk, err := group.Column(c.Index)
		if err != nil {
			return err
		}
		if err := s.cursors[i].open(chunk); err != nil {
			return err
		}
	}
	return nil
}
