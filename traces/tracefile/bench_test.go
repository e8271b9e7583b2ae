package tracefile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"harness/traces"
	"harness/traces/tracefile"
	"harness/traces/tracefile/sample"
)

const benchmarkRows = 500_000

func generated(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "sample"))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func burstGPT(t testing.TB, rows int) string {
	return generated(t, func(w io.Writer) error { return sample.BurstGPT(w, rows) })
}

func reportRows(b *testing.B, rows int) {
	b.ReportMetric(float64(rows)*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}

func BenchmarkLoadBurstGPT(b *testing.B) {
	path := burstGPT(b, benchmarkRows)
	for b.Loop() {
		load(b, traces.Options{}, path)
	}
	reportRows(b, benchmarkRows)
}

func BenchmarkNative(b *testing.B) {
	table := load(b, traces.Options{}, burstGPT(b, benchmarkRows))
	for _, ending := range []string{"csv", "jsonl", "parquet", "arrow"} {
		path := filepath.Join(b.TempDir(), "trace."+ending)
		write := func(b *testing.B) {
			if err := tracefile.Write(path, table, ""); err != nil {
				b.Fatal(err)
			}
		}
		write(b)
		b.Run("write/"+ending, func(b *testing.B) {
			for b.Loop() {
				write(b)
			}
			reportRows(b, table.Len())
		})
		b.Run("load/"+ending, func(b *testing.B) {
			for b.Loop() {
				load(b, traces.Options{}, path)
			}
			reportRows(b, table.Len())
		})
	}
}

func BenchmarkLoadShareGPT(b *testing.B) {
	const size = 20 << 20
	path := generated(b, func(w io.Writer) error { return sample.ShareGPT(w, size) })
	for name, o := range map[string]traces.Options{"first": {}, "all": {Turns: "all"}, "estimate": {CharsPerToken: 4}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				load(b, o, path)
			}
		})
	}
}
