package tracefile

import (
	"bytes"
	"io"
	"os"

	"harness/traces/tracefile/internal/cells"
	"harness/traces/tracefile/internal/columnar"
)

const maxUnpackedBytes = 2 << 30

// readColumnar reads Parquet or Arrow. These are read out of order, so what is not a plain file goes into memory first.
func (l *loader) readColumnar(stream io.Reader, file *os.File) error {
	var data *io.SectionReader
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() { // a nil file gives an error
		data = io.NewSectionReader(file, 0, info.Size())
	} else {
		whole, err := io.ReadAll(io.LimitReader(stream, maxUnpackedBytes))
		if err != nil {
			return err
		}
		if int64(len(whole)) == maxUnpackedBytes {
			return l.errorf(0, "", "compressed or piped Parquet and Arrow may take at most 2 GiB; unpack it to a file first")
		}
		data = io.NewSectionReader(bytes.NewReader(whole), 0, int64(len(whole)))
	}
	table, err := columnar.Open(l.path, data)
	if err != nil {
		return err
	}
	return l.readRows(&pacedTable{Table: table, loader: l, stream: stream, size: data.Size()})
}

// A pacedTable moves the checksum and the progress along as rows are read, and stops when the context ends.
type pacedTable struct {
	*columnar.Table
	loader       *loader
	stream       io.Reader
	size, passed int64
}

func (t *pacedTable) Next(values []cells.Value) error {
	const rowsPerStep = 4096
	if t.Line()%rowsPerStep == 0 {
		n, _ := io.CopyN(io.Discard, t.stream, int64(t.Share()*float64(t.size))-t.passed) // readFile reports a failed read
		t.passed += n
		if err := t.loader.ctx.Err(); err != nil {
			return err
		}
	}
	return t.Table.Next(values)
}
