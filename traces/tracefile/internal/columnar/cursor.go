package columnar

import (
	"errors"
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"harness/traces/tracefile/internal/cells"
)

// A cursor walks one column of a row group. Each entry has a definition level, which is the greatest where there is a
// value, and a repetition level, which is 0 where a row starts.
type cursor struct {
	cell
	name              string
	ticks             int64 // per second, for a column of durations
	read              func() (entries int64, err error)
	value             func(i int) cells.Value
	integer           func(i int) int64 // nil unless the values are integers
	defined, repeated []int16
	maxDefined        int16
	isList, nullItems bool
	entries, at, used int // in the buffers: entries, the next entry, the next value
}

const cursorEntries = 4096

// reading makes c read batches of one physical type, and returns the buffer that they land in.
func reading[T any](c *cursor, chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error)) []T {
	values := make([]T, cursorEntries)
	c.read = func() (int64, error) {
		entries, _, err := read(cursorEntries, values, c.defined, c.repeated)
		return entries, errors.Join(err, chunk.Err())
	}
	return values
}

func (c *cursor) open(chunk file.ColumnChunkReader) error {
	column := chunk.Descriptor()
	c.defined, c.repeated = make([]int16, cursorEntries), make([]int16, cursorEntries)
	c.maxDefined, c.isList = column.MaxDefinitionLevel(), column.MaxRepetitionLevel() > 0
	c.nullItems = column.SchemaNode().RepetitionType() == parquet.Repetitions.Optional
	logical := column.LogicalType()
	switch r := chunk.(type) {
	case *file.Int32ColumnChunkReader:
		values, unsigned := reading(c, r, r.ReadBatch), isUnsigned(logical)
		c.integer = func(i int) int64 {
			if unsigned {
				return int64(uint32(values[i]))
			}
			return int64(values[i])
		}
	case *file.Int64ColumnChunkReader:
		values := reading(c, r, r.ReadBatch)
		c.integer = func(i int) int64 { return values[i] }
	case *file.Float32ColumnChunkReader:
		values := reading(c, r, r.ReadBatch)
		c.value = func(i int) cells.Value { return float(float64(values[i])) }
	case *file.Float64ColumnChunkReader:
		values := reading(c, r, r.ReadBatch)
		c.value = func(i int) cells.Value { return float(values[i]) }
	case *file.Int96ColumnChunkReader:
		values := reading(c, r, r.ReadBatch)
		c.value = func(i int) cells.Value { return instant(values[i].ToTime().UnixNano(), 1e9) }
	case *file.ByteArrayColumnChunkReader:
		values := reading(c, r, r.ReadBatch)
		c.value = bytesMeaning(values, logical)
	case *file.FixedLenByteArrayColumnChunkReader:
		if _, isDecimal := logical.(schema.DecimalLogicalType); isDecimal {
			c.value = bytesMeaning(reading(c, r, r.ReadBatch), logical)
		}
	}
	if c.integer != nil {
		c.value = c.meaning(logical)
	}
	if c.value == nil || c.isList && (c.integer == nil || column.MaxRepetitionLevel() > 1) {
		kind := strings.TrimSuffix(column.PhysicalType().String()+" "+logical.String(), " None")
		return unreadable(c.name, strings.Repeat("list of ", int(column.MaxRepetitionLevel()))+kind)
	}
	return nil
}

// bytesMeaning reads text, or a decimal, whose digits are a big-endian integer in two's complement.
func bytesMeaning[T ~[]byte](values []T, logical schema.LogicalType) func(int) cells.Value {
	decimal, isDecimal := logical.(schema.DecimalLogicalType)
	return func(i int) cells.Value {
		if !isDecimal {
			return cells.Value{Text: values[i]}
		}
		digits := new(big.Int).SetBytes(values[i])
		if digits.BitLen() == 8*len(values[i]) {
			digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(digits.BitLen())))
		}
		x, _ := digits.Float64()
		return float(x / math.Pow10(int(decimal.Scale())))
	}
}

func isUnsigned(logical schema.LogicalType) bool {
	integer, ok := logical.(schema.IntLogicalType)
	return ok && !integer.IsSigned()
}

// meaning returns how to read stored integers, or nil if they are of no use in a trace.
func (c *cursor) meaning(logical schema.LogicalType) func(int) cells.Value {
	switch t := logical.(type) {
	case schema.TimestampLogicalType:
		perSecond := map[schema.TimeUnitType]int64{schema.TimeUnitMillis: 1e3, schema.TimeUnitMicros: 1e6, schema.TimeUnitNanos: 1e9}[t.TimeUnit()]
		return func(i int) cells.Value { return instant(c.integer(i), perSecond) }
	case schema.DecimalLogicalType:
		return func(i int) cells.Value { return float(float64(c.integer(i)) / math.Pow10(int(t.Scale()))) }
	case schema.DateLogicalType, schema.TimeLogicalType:
		return nil
	}
	if c.ticks > 0 {
		return func(i int) cells.Value { return duration(c.integer(i), c.ticks) }
	}
	if isUnsigned(logical) {
		return func(i int) cells.Value { return c.unsigned(uint64(c.integer(i))) }
	}
	return func(i int) cells.Value { return c.signed(c.integer(i)) }
}

// fill reports whether the column has another entry, and makes c.at point to it.
func (c *cursor) fill() (bool, error) {
	if c.at < c.entries {
		return true, nil
	}
	entries, err := c.read()
	c.entries, c.at, c.used = int(entries), 0, 0
	return entries > 0, err
}

func (c *cursor) row() (v cells.Value, err error) {
	if more, err := c.fill(); err != nil || !more {
		return v, errors.Join(err, errors.New("a column is shorter than its row group"))
	}
	if c.isList {
		return c.listRow()
	}
	if c.maxDefined == 0 || c.defined[c.at] == c.maxDefined {
		v = c.value(c.used)
		c.used++
	}
	c.at++
	return v, nil
}

func (c *cursor) listRow() (cells.Value, error) {
	const maxIDs = 1 << 24 // a few bytes of Parquet can stand for billions of repeats
	for c.list = c.list[:0]; len(c.list) <= maxIDs; {
		if level := c.defined[c.at]; level == c.maxDefined {
			c.list = append(c.list, uint64(c.integer(c.used)))
			c.used++
		} else if c.nullItems && level == c.maxDefined-1 {
			return cells.Value{}, nullInList(c.name)
		}
		c.at++
		if more, err := c.fill(); err != nil || !more || c.repeated[c.at] == 0 {
			return cells.Value{Kind: cells.List, List: c.list}, err
		}
	}
	return cells.Value{}, errors.New("a list has more than 16 million ids")
}
