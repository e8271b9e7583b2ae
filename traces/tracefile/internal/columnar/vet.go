package columnar

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/thrift/lib/go/thrift"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The Arrow library allocates what the counts in a file's metadata ask for, and Go cannot recover from running out of
// memory. So the counts are first held against the size of the file. Like the library, these checks panic on a bad offset.

var errCount = errors.New("a count in its metadata is impossible")

// slice reads a part of the file.
func slice(data *io.SectionReader, offset, size int64) []byte {
	if offset < 0 || size < 0 || size > data.Size()-offset {
		panic("it ends too soon")
	}
	part := make([]byte, size)
	if _, err := data.ReadAt(part, offset); err != nil && size > 0 {
		panic(err)
	}
	return part
}

// footer returns what precedes the 32-bit length and the magic word that end a file.
func footer(data *io.SectionReader, magic string) []byte {
	end := data.Size() - 4 - int64(len(magic))
	tail := slice(data, end, data.Size()-end)
	if string(tail[4:]) != magic {
		panic("its footer is missing")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	return slice(data, end-size, size)
}

// vetParquet checks num_children (field 5) of each element of the schema (field 2 of FileMetaData).
func vetParquet(data *io.SectionReader) error {
	buffer := thrift.NewTMemoryBuffer()
	buffer.Write(footer(data, "PAR1"))
	p, ctx := thrift.NewTCompactProtocolConf(buffer, nil), context.Background()
	return thriftField(p, 2, thrift.LIST, func() error {
		_, elements, err := p.ReadListBegin(ctx)
		for i := 0; i < elements && err == nil; i++ {
			err = thriftField(p, 5, thrift.I32, func() error {
				children, err := p.ReadI32(ctx)
				if int(children) > elements {
					return errCount
				}
				return err
			})
		}
		return err
	})
}

// thriftField passes over a struct, calling read for one of its fields.
func thriftField(p thrift.TProtocol, id int16, kind thrift.TType, read func() error) error {
	ctx := context.Background()
	_, err := p.ReadStructBegin(ctx)
	for err == nil {
		_, haveKind, haveID, fault := p.ReadFieldBegin(ctx)
		switch {
		case fault != nil:
			return fault
		case haveKind == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case haveID == id && haveKind == kind:
			err = read()
		default:
			err = p.Skip(ctx, haveKind)
		}
	}
	return err
}

// A flat is a FlatBuffers table. Its slots are numbered as in Arrow's Schema.fbs, Message.fbs and File.fbs.
type flat struct{ flatbuffers.Table }

func flatRoot(b []byte) flat {
	return flat{flatbuffers.Table{Bytes: b, Pos: flatbuffers.GetUOffsetT(b)}}
}

func slot(n int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*n) }

func (f flat) at(position flatbuffers.UOffsetT) flat {
	return flat{flatbuffers.Table{Bytes: f.Bytes, Pos: f.Indirect(position)}}
}

func (f flat) table(n int) flat {
	offset := f.Offset(slot(n))
	if offset == 0 {
		panic("a part of its metadata is missing")
	}
	return f.at(f.Pos + flatbuffers.UOffsetT(offset))
}

// vector returns the position of each item, given the bytes that one takes.
func (f flat) vector(n, itemBytes int) (items []flatbuffers.UOffsetT) {
	if offset := flatbuffers.UOffsetT(f.Offset(slot(n))); offset != 0 {
		if f.VectorLen(offset) > len(f.Bytes)/itemBytes {
			panic(errCount)
		}
		for i := range f.VectorLen(offset) {
			items = append(items, f.Vector(offset)+flatbuffers.UOffsetT(i*itemBytes))
		}
	}
	return items
}

// vetFields checks a schema or a field, and returns how many more fields the metadata has room for.
func (f flat) vetFields(childSlot, metadataSlot, depth, room int) int {
	const maxDepth = 64
	children := f.vector(childSlot, 4)
	if room -= len(children) + len(f.vector(metadataSlot, 4)); room < 0 || depth > maxDepth {
		panic(errCount)
	}
	for _, child := range children {
		room = f.at(child).vetFields(5, 6, depth+1, room)
	}
	return room
}

func (f flat) vetSchema() { f.vetFields(1, 2, 0, len(f.Bytes)/4) }

// vetArrow returns the number of rows. A stream must have its end mark, or it could not be told from one cut short.
func vetArrow(data *io.SectionReader, isFile bool) (rows int64, err error) {
	if !isFile {
		for offset := int64(0); offset >= 0; {
			var n int64
			n, offset = vetMessage(data, offset)
			rows += n
		}
		return rows, nil
	}
	index := flatRoot(footer(data, "ARROW1"))
	index.table(1).vetSchema()
	index.vector(4, 4)
	const blockBytes = 24 // offset, size of the metadata, size of the body
	for _, block := range append(index.vector(2, blockBytes), index.vector(3, blockBytes)...) {
		offset := index.GetInt64(block)
		n, end := vetMessage(data, offset)
		if rows += n; end != offset+int64(index.GetInt32(block+8))+index.GetInt64(block+16) {
			return 0, errCount
		}
	}
	return rows, nil
}

// vetMessage returns a message's rows and where it ends, which is -1 for the end mark.
func vetMessage(data *io.SectionReader, offset int64) (rows, end int64) {
	const schemaMessage, dictionaryMessage, batchMessage = 1, 2, 3
	prefix := slice(data, offset, 8)
	size := int64(binary.LittleEndian.Uint32(prefix[4:]))
	if string(prefix[:4]) != "\xff\xff\xff\xff" {
		panic("a message lacks its marker")
	} else if size == 0 {
		return 0, -1
	}
	message := flatRoot(slice(data, offset+8, size))
	message.vector(4, 4)
	switch header := message.table(2); message.GetByteSlot(slot(1), 0) {
	case schemaMessage:
		header.vetSchema()
	case dictionaryMessage:
		header.table(1).vetBatch()
	case batchMessage:
		rows = header.vetBatch()
	}
	body := message.GetInt64Slot(slot(3), 0)
	if body < 0 || body > data.Size() {
		panic(errCount)
	}
	return rows, offset + 8 + size + body
}

func (f flat) vetBatch() (rows int64) {
	buffers := len(f.vector(2, 16))
	for _, count := range f.vector(4, 8) {
		if f.GetUint64(count) > uint64(buffers) {
			panic(errCount)
		}
	}
	// A batch that seems empty by damage would lose its rows unnoticed.
	rows = f.GetInt64Slot(slot(0), 0)
	if columns := f.vector(1, 16); len(columns) > 0 && f.GetInt64(columns[0]) != rows {
		panic(errCount)
	}
	return rows
}
