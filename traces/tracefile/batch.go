package tracefile

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"harness/traces"
)

// A batch ends at this many rows, or sooner if its labels and prefix ids take this many bytes.
const (
	batchRows  = 1 << 16
	batchBytes = 8 << 20
)

// A request is one row on its way into a batch. NaN and empty slices stand for what it lacks.
type request struct {
	arrival, ttft, e2e                   float64
	input, output, priority, blockTokens int32
	hasPriority                          bool
	tenant, conversation, model, logType []byte
	prefix                               []uint64
}

// Schema returns the columns of the record batches: those of [traces.ColumnNames], in that order.
// What a request lacks is null.
func Schema() *arrow.Schema {
	fields := make([]arrow.Field, nativeFields)
	for i, name := range traces.ColumnNames() {
		f := field(i)
		fields[f] = arrow.Field{Name: name, Nullable: f != input && f != output}
		switch f {
		case arrival, ttft, e2e:
			fields[f].Type = arrow.PrimitiveTypes.Float64
		case input, output, priority, blockTokens:
			fields[f].Type = arrow.PrimitiveTypes.Int32
		case prefixIDs:
			fields[f].Type = arrow.ListOf(arrow.PrimitiveTypes.Uint64)
		default:
			fields[f].Type = arrow.BinaryTypes.String
		}
	}
	return arrow.NewSchema(fields, nil)
}

// A batcher gathers requests into record batches. A column is touched only by the rows that have a value in it,
// so the many that a trace lacks cost next to nothing.
type batcher struct {
	yield       func(arrow.RecordBatch) error
	builder     *array.RecordBuilder
	rows, bytes int
	filled      [nativeFields]int
	lastRows    int
	lastBytes   [nativeFields]int
	blank       [nativeFields]arrow.Array // a full batch of nulls
}

// column returns a builder that has a null for each earlier row of the batch without a value.
func (b *batcher) column(f field) array.Builder {
	builder := b.builder.Field(int(f))
	if b.filled[f] == 0 { // room for as much as the last batch took, which saves growing by halves
		builder.Reserve(b.lastRows)
		if texts, ok := builder.(*array.StringBuilder); ok {
			texts.ReserveData(b.lastBytes[f] * 9 / 8)
		}
	}
	if gap := b.rows - b.filled[f]; gap > 0 {
		builder.AppendNulls(gap)
	}
	b.filled[f] = b.rows + 1
	return builder
}

func (b *batcher) addFloat(f field, x float64) {
	if !math.IsNaN(x) {
		b.column(f).(*array.Float64Builder).Append(x)
	}
}

func (b *batcher) addInt(f field, n int32) { b.column(f).(*array.Int32Builder).Append(n) }

func (b *batcher) addLabel(f field, text []byte) {
	if len(text) > 0 {
		b.column(f).(*array.StringBuilder).BinaryBuilder.Append(text)
		b.bytes += len(text)
	}
}

func (b *batcher) add(r *request) error {
	if b.builder == nil {
		b.builder = array.NewRecordBuilder(memory.DefaultAllocator, Schema())
	}
	b.addFloat(arrival, r.arrival)
	b.addInt(input, r.input)
	b.addInt(output, r.output)
	b.addLabel(tenant, r.tenant)
	b.addLabel(conversation, r.conversation)
	b.addLabel(model, r.model)
	b.addLabel(logType, r.logType)
	b.addFloat(ttft, r.ttft)
	b.addFloat(e2e, r.e2e)
	if r.hasPriority {
		b.addInt(priority, r.priority)
	}
	if len(r.prefix) > 0 {
		list := b.column(prefixIDs).(*array.ListBuilder)
		list.Append(true)
		list.ValueBuilder().(*array.Uint64Builder).AppendValues(r.prefix, nil)
		if b.bytes += 8 * len(r.prefix); r.blockTokens > 0 {
			b.addInt(blockTokens, r.blockTokens)
		}
	}
	if b.rows++; b.rows == batchRows || b.bytes >= batchBytes {
		return b.flush()
	}
	return nil
}

func (b *batcher) flush() error {
	if b.rows == 0 {
		return nil
	}
	columns := make([]arrow.Array, nativeFields)
	for f := range nativeFields {
		builder := b.builder.Field(int(f))
		if texts, ok := builder.(*array.StringBuilder); ok {
			b.lastBytes[f] = texts.DataLen()
		}
		if b.filled[f] == 0 && b.blank[f] != nil && b.blank[f].Len() >= b.rows {
			columns[f] = array.NewSlice(b.blank[f], 0, int64(b.rows))
		} else {
			builder.AppendNulls(b.rows - b.filled[f])
			if columns[f] = builder.NewArray(); b.filled[f] == 0 {
				b.blank[f] = array.NewSlice(columns[f], 0, int64(b.rows))
			}
		}
		defer columns[f].Release()
	}
	batch := array.NewRecordBatch(b.builder.Schema(), columns, int64(b.rows))
	defer batch.Release()
	b.lastRows, b.rows, b.bytes, b.filled = b.rows, 0, 0, [nativeFields]int{}
	return b.yield(batch)
}
