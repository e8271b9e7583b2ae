package tracefile

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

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
	rows, bytes int

	arrival, ttft, e2e                   numbers[float64]
	input, output, priority, blockTokens numbers[int32]
	tenant, conversation, model, logType lists[byte]
	prefix                               lists[uint64]

	blank [nativeFields]arrow.Array // a full batch of nulls
}

func (b *batcher) addFloat(to *numbers[float64], x float64) {
	if !math.IsNaN(x) {
		to.set(b.rows, x)
	}
}

func (b *batcher) addLabel(to *lists[byte], text []byte) {
	if len(text) > 0 {
		to.set(b.rows, text)
		b.bytes += len(text)
	}
}

func (b *batcher) add(r *request) error {
	b.addFloat(&b.arrival, r.arrival)
	b.input.set(b.rows, r.input)
	b.output.set(b.rows, r.output)
	b.addLabel(&b.tenant, r.tenant)
	b.addLabel(&b.conversation, r.conversation)
	b.addLabel(&b.model, r.model)
	b.addLabel(&b.logType, r.logType)
	b.addFloat(&b.ttft, r.ttft)
	b.addFloat(&b.e2e, r.e2e)
	if r.hasPriority {
		b.priority.set(b.rows, r.priority)
	}
	if len(r.prefix) > 0 {
		b.prefix.set(b.rows, r.prefix)
		if b.bytes += 8 * len(r.prefix); r.blockTokens > 0 {
			b.blockTokens.set(b.rows, r.blockTokens)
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
	schema, columns := Schema(), make([]arrow.Array, nativeFields)
	for f, values := range [nativeFields]buffer{
		arrival: &b.arrival, input: &b.input, output: &b.output, tenant: &b.tenant, conversation: &b.conversation, priority: &b.priority,
		model: &b.model, logType: &b.logType, prefixIDs: &b.prefix, blockTokens: &b.blockTokens, ttft: &b.ttft, e2e: &b.e2e,
	} {
		switch kind := schema.Field(f).Type; {
		case !values.empty():
			columns[f] = values.take(kind, b.rows)
		case b.blank[f] == nil || b.blank[f].Len() < b.rows:
			b.blank[f] = values.take(kind, b.rows)
			fallthrough
		default:
			columns[f] = array.NewSlice(b.blank[f], 0, int64(b.rows))
		}
	}
	batch := array.NewRecordBatch(schema, columns, int64(b.rows))
	defer batch.Release()
	b.rows, b.bytes = 0, 0
	return b.yield(batch)
}
