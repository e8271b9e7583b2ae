package tracefile_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harness/traces"
	"harness/traces/tracefile"
)

func fullTable() *traces.Table {
	return &traces.Table{
		Arrival: []float64{0, 1e-12, 0.1 + 0.2, 1.234, 1787267980.0827403},
		Input:   []int32{0, 1, 600, 1100, math.MaxInt32}, Output: []int32{1, 2, 3, 4, math.MaxInt32},
		Tenant:       traces.Labels{Names: []string{"=1+1", "'=x", "-1", "NA", "'a"}, Codes: []int32{0, 1, 2, 3, 4}},
		Conversation: traces.Labels{Names: []string{"", "a,\"b\"\n\nc", "字;\t<é>", "#1"}, Codes: []int32{0, 1, 2, 0, 3}},
		Model:        traces.Labels{Names: []string{"3,5", "null"}, Codes: []int32{0, 0, 1, 1, 0}},
		LogType:      traces.Labels{Names: []string{"API log"}, Codes: []int32{0, 0, 0, 0, 0}},
		Priority:     []int32{0, -5, 5, 0, 1},
		Prefixes:     traces.Prefixes{IDs: []uint64{math.MaxUint64, 0, 1 << 63}, Offsets: []int{0, 0, 1, 3, 3, 3}, BlockTokens: 512},
		TTFT:         []float64{math.NaN(), 0, 1.234, math.NaN(), 1}, E2E: []float64{2.345, 1, 2, 3, math.NaN()},
	}
}

func written(t testing.TB, table *traces.Table, name, format string) (path, content string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	if err := tracefile.Write(path, table, format); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func TestNativeFormsKeepEveryColumn(t *testing.T) {
	checkRoundTrips(t, fullTable(), "csv", "jsonl", "json", "parquet", "arrow", "CSV.GZ", "jsonl.zst", "parquet.gz", "feather.zst")
	if _, text := written(t, fullTable(), "t.csv", ""); !strings.Contains(text, ",'=1+1,") {
		t.Errorf("a formula is left for a spreadsheet to run:\n%s", text)
	}
}

func TestRandomTablesSurviveEachNativeForm(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		n := rapid.IntRange(1, 6).Draw(r, "rows")
		seconds := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(0, 1e12), rapid.SampledFrom([]float64{1.234, 12.345, 1000})), n, n)
		counts := rapid.SliceOfN(rapid.Int32Min(1), n, n)
		name := "a" + rapid.StringOf(rapid.RuneFrom([]rune("a1.,;|\"'\n\t=字 \\"))).Draw(r, "name") + "z"
		want := &traces.Table{
			Arrival: slices.Sorted(slices.Values(seconds.Draw(r, "arrival"))), TTFT: seconds.Draw(r, "ttft"),
			Input: counts.Draw(r, "input"), Output: counts.Draw(r, "output"),
			Model: traces.Labels{Names: []string{name}, Codes: make([]int32, n)},
		}
		path := filepath.Join(dir, "t."+rapid.SampledFrom([]string{"csv", "jsonl", "parquet", "arrow"}).Draw(r, "form"))
		if err := tracefile.Write(path, want, ""); err != nil {
			r.Fatal(err)
		}
		got, err := tracefile.Load(r.Context(), []string{path}, traces.Options{}, nil)
		if err != nil {
			r.Fatal(err)
		}
		if d := difference(got, want); d != "" {
			r.Fatal(d)
		}
	})
}

func TestParquetOfSeveralRowGroups(t *testing.T) {
	const n = 1<<20 + 5
	want := &traces.Table{Input: make([]int32, n), Output: make([]int32, n), Model: traces.Labels{Names: []string{"a", "b", "c"}, Codes: make([]int32, n)}}
	for i := range int32(n) {
		want.Input[i], want.Output[i], want.Model.Codes[i] = i, 1, i%3
	}
	checkRoundTrips(t, want, "parquet")
}

func TestLayoutsOfOtherTools(t *testing.T) {
	for format, want := range map[string]string{
		"vidur": "arrived_at,num_prefill_tokens,num_decode_tokens\n" + cleanRows,
		"burstgpt": "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n" +
			"0,GPT-4,1000,5,1005,API log\n1.25,GPT-4,20,7,27,API log\n3600.5,GPT-4,1234,9,1243,API log\n",
		"mooncake": `{"timestamp": 0, "input_length": 1000, "output_length": 5, "hash_ids": [0,1]}
{"timestamp": 1250, "input_length": 20, "output_length": 7, "hash_ids": [2]}
{"timestamp": 3600500, "input_length": 1234, "output_length": 9, "hash_ids": [3,4,5]}
`,
	} {
		path, got := written(t, cleanTable(), "out", format)
		if back := load(t, traces.Options{}, path); got != want || back.Origin.Format != format || !slices.Equal(back.Arrival, cleanTable().Arrival) {
			t.Errorf("%s, read back as %s:\n%s", format, back.Origin.Format, got)
		}
	}
}

func TestMooncakeBlocksAreSharedOnlyWhereThePromptsAgree(t *testing.T) {
	table := &traces.Table{
		Arrival: make([]float64, 4), Input: []int32{1100, 1100, 1100, 600}, Output: []int32{1, 1, 1, 1},
		Prefixes: traces.Prefixes{IDs: []uint64{1, 2, 3, 4, 1, 2, 3, 4, 9, 2, 3, 4, 1, 2, 3}, Offsets: []int{0, 4, 8, 12, 15}, BlockTokens: 256},
	}
	path, _ := written(t, table, "out", "mooncake")
	if got, want := load(t, traces.Options{}, path).Prefixes.IDs, []uint64{0, 1, 2, 0, 1, 3, 4, 5, 6, 0, 7}; !slices.Equal(got, want) {
		t.Errorf("ids %v, want %v", got, want)
	}
}

func TestRefusedWritesLeaveTheFolderAsItWas(t *testing.T) {
	path, before := written(t, cleanTable(), "t.csv", "")
	lengths := &traces.Table{Input: []int32{1}, Output: []int32{1}}
	for _, err := range []error{
		tracefile.Write(path, lengths, "mooncake"), tracefile.Write(path, lengths, "xml"), tracefile.Write(path+".txt", lengths, ""),
		tracefile.Write(filepath.Dir(path), lengths, "csv"), tracefile.Write(filepath.Join(path, "below.csv"), lengths, ""),
	} {
		if fault := new(traces.Error); !errors.As(err, &fault) {
			t.Errorf("got %v, want a fault", err)
		}
	}
	after, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || string(after) != before {
		t.Errorf("the folder holds %v, and the file %q", entries, after)
	}
}
