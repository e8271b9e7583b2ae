package tracefile_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"harness/traces"
	"harness/traces/tracefile"
)

func labels(l traces.Labels) []string {
	texts := make([]string, len(l.Codes))
	for i := range texts {
		texts[i] = l.At(i)
	}
	return texts
}

func TestMooncakeKeepsIDsOf64BitsWhateverTheirCount(t *testing.T) {
	got := load(t, traces.Options{}, save(t, `
{"timestamp": 1500, "input_length": 100, "output_length": 1, "hash_ids": [18446744073709551615, 9007199254740993, -2]}
{"timestamp": 1501, "input_length": 5000, "output_length": 2, "hash_ids": [7]}`))
	checkSame(t, got, &traces.Table{
		Arrival: []float64{1.5, 1.501}, Input: []int32{100, 5000}, Output: []int32{1, 2},
		Prefixes: traces.Prefixes{IDs: []uint64{math.MaxUint64, 1<<53 + 1, math.MaxUint64 - 1, 7}, Offsets: []int{0, 3, 4}, BlockTokens: 512},
	})
}

func TestAConversationColumnDoesNotMakeMooncakeBailian(t *testing.T) {
	got := load(t, traces.Options{}, save(t, `{"timestamp":1500,"input_length":9,"output_length":1,"hash_ids":[1],"conversation":"a","chat_id":1}`))
	if got.Arrival[0] != 1.5 || got.Conversation.At(0) != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestBailianIsInSecondsAndJoinsTurnsInAnyOrder(t *testing.T) {
	var text strings.Builder
	for _, r := range [][3]int{{9, 7, 4}, {7, 1, 3}, {1, -1, 1}, {2, -1, 2}} {
		fmt.Fprintf(&text, `{"chat_id":%d,"parent_chat_id":%d,"timestamp":%d,"input_length":20,"output_length":1,"type":"text","hash_ids":[1,2]}`+"\n", r[0], r[1], r[2])
	}
	got := load(t, traces.Options{}, save(t, text.String()))
	if !slices.Equal(labels(got.Conversation), []string{"1", "2", "1", "1"}) || !slices.Equal(got.Arrival, []float64{1, 2, 3, 4}) ||
		got.Prefixes.BlockTokens != 16 || got.LogType.At(0) != "text" || got.Origin.Format != "bailian" {
		t.Errorf("got %+v", got)
	}
}

func TestBailianJoinsTurnsWhoseParentsBecameFloats(t *testing.T) {
	got := load(t, traces.Options{}, save(t, "chat_id,parent_chat_id,timestamp,input_length,output_length\n1,,0,5,1\n2,1.0,1,9,1\n3,2.0,2,12,1\n"))
	if want := []string{"1", "1", "1"}; !slices.Equal(labels(got.Conversation), want) {
		t.Errorf("conversations %q, want %q", labels(got.Conversation), want)
	}
}

func TestPrefixIDsOfSeveralFilesGetANote(t *testing.T) {
	row := func(id string) string {
		return save(t, `{"timestamp":0,"input_length":600,"output_length":1,"hash_ids":[0,`+id+`]}`)
	}
	for _, paths := range [][]string{{row("1")}, {row("1"), row("2")}} {
		notes := strings.Join(load(t, traces.Options{}, paths...).Origin.Notes, " ")
		if strings.Contains(notes, "too much reuse") != (len(paths) > 1) {
			t.Errorf("%d files have the notes %q", len(paths), notes)
		}
	}
}

func TestARowOfTotalsGetsANote(t *testing.T) {
	for last, want := range map[string]bool{"Total,30,13": true, "3,30,12": false} {
		got := load(t, traces.Options{}, save(t, "id,input_tokens,output_tokens\n1,5,10\n2,25,3\n"+last))
		if strings.Contains(strings.Join(got.Origin.Notes, " "), "row of totals") != want {
			t.Errorf("%s gives the notes %q", last, got.Origin.Notes)
		}
	}
}

func TestTokenIDsBecomeBlocksThatAgreeAsFarAsTheTokensDo(t *testing.T) {
	row := func(differsAt int) string {
		ids := slices.Repeat([]string{"5"}, 50)
		ids[differsAt] = "6"
		return `{"input_toks":50,"output_toks":1,"arrival_time_ns":0,"input_tok_ids":[` + strings.Join(ids, ",") + "]}\n"
	}
	p := load(t, traces.Options{}, save(t, row(49)+row(48)+row(16))).Prefixes
	if len(p.At(0)) != 3 || !slices.Equal(p.At(0), p.At(1)) || p.At(2)[0] != p.At(0)[0] || p.At(2)[1] == p.At(0)[1] || p.At(2)[2] == p.At(0)[2] {
		t.Errorf("got %+v", p)
	}
}

func TestOptionalKeysMayFirstAppearLate(t *testing.T) {
	const plain = 70_000 // past what is looked ahead, and past the first batch
	text := strings.Repeat(`{"input_tokens":1,"output_tokens":2}`+"\n", plain)
	got := load(t, traces.Options{}, save(t, text+`{"input_tokens":1,"output_tokens":2,"tenant":7,"priority":-3,"e2e_s":4,"prefix_ids":[8]}`))
	if got.Arrival != nil || got.TTFT != nil || got.Tenant.At(0) != "" || got.Tenant.At(plain) != "7" || got.Priority[0] != 0 || got.Priority[plain] != -3 ||
		!math.IsNaN(got.E2E[plain-1]) || got.E2E[plain] != 4 || len(got.Prefixes.At(plain-1)) != 0 || !slices.Equal(got.Prefixes.At(plain), []uint64{8}) {
		t.Error("the late values are misplaced")
	}
	checkRoundTrips(t, got, "parquet", "arrow")
	wantFault(t, save(t, text[:37*2000]+cleanJSON), traces.Options{TimeUnit: "s"}, ":2001: this row has times")
}

const detailedRun = `{"date": "20250101-120000", "num_prompts": 4, "request_rate": "inf", "request_throughput": 1.5,
 "input_lens": [10, 20, 30, 40], "output_lens": [3, 0, 1, 2], "ttfts": [0.5, 0.0, 0.25, 0.125],
 "itls": [[0.25, 0.125], [], [], [0.5]], "start_times": [9000.5, 9001.0, 9000.25, 9002.0],
 "generated_texts": ["a]\"", "", "b", "c"], "errors": ["", "timeout", "", "reset"]}`

func TestVLLMBench(t *testing.T) {
	got := load(t, traces.Options{}, save(t, detailedRun))
	want := &traces.Table{
		Arrival: []float64{0, 0.25}, Input: []int32{30, 10}, Output: []int32{1, 3}, TTFT: []float64{0.25, 0.5}, E2E: []float64{0.25, 0.875},
	}
	if checkSame(t, got, want); got.Origin.Format != "vllm-bench" || got.Origin.Rows != 4 || got.Origin.Skipped["no output tokens"] != 2 {
		t.Errorf("origin %+v", got.Origin)
	}
	if old := load(t, traces.Options{}, save(t, replaced(detailedRun, "start_times", "x"))); old.Arrival != nil || old.TTFT[0] != 0.5 {
		t.Errorf("without start_times: %+v", old)
	}
	wantFault(t, save(t, replaced(detailedRun, ", 0.125],\n", "],\n")), traces.Options{}, `column "ttfts": it lists 3 requests`)
	wantFault(t, save(t, replaced(detailedRun, "[0.5]]", "[-0.5]]")), traces.Options{}, `column "itls": request 4`)
	wantFault(t, save(t, detailedRun+"\n"+detailedRun), traces.Options{}, ":5: a second benchmark run")
}

const recording = `{"input_toks":5,"output_toks":2,"arrival_time":1700000000.5,"queued_ts":100.75,"first_token_ts":101,"last_token_ts":102}
{"input_toks":6,"output_toks":2,"arrival_time":1700000001,"queued_ts":101,"first_token_ts":103,"last_token_ts":null}`

func TestRecordingAlignsItsClocks(t *testing.T) {
	want := &traces.Table{
		Arrival: []float64{0, 0.5}, Input: []int32{5, 6}, Output: []int32{2, 2}, TTFT: []float64{0.5, 2}, E2E: []float64{1.5, math.NaN()},
	}
	checkSame(t, load(t, traces.Options{}, save(t, recording)), want)
	want.TTFT, want.E2E[0] = []float64{1, 2.5}, 2 // on one clock, nothing is shifted
	checkSame(t, load(t, traces.Options{}, save(t, replaced(recording, "1700000000.5", "100", "1700000001", "100.5"))), want)
}

func TestSeveralFilesAreOneTrace(t *testing.T) {
	contents := []string{gzipped(cleanHeader + "3600.5,1234,9\n2,1,0\n"), "arrived_at,num_prefill_tokens,num_decode_tokens\n0,1000,5\n1.25,20,7\n"}
	paths := []string{save(t, contents[0]), save(t, contents[1])}
	var done, total int64
	got, err := tracefile.Load(t.Context(), paths, traces.Options{}, func(d, all int64) { done, total = d, all })
	if err != nil {
		t.Fatal(err)
	}
	if checkSame(t, got, cleanTable()); got.Origin.Format != "native+vidur" || got.Origin.Rows != 4 {
		t.Errorf("origin %+v", got.Origin)
	}
	for i, file := range got.Origin.Files {
		if want := (traces.File{Path: paths[i], SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(contents[i])))}); file != want {
			t.Errorf("got %v, want %v", file, want)
		}
	}
	if size := int64(len(contents[0] + contents[1])); done != size || total != size {
		t.Errorf("progress ended at %d of %d, want %d", done, total, size)
	}
	day := func(d string) string { return save(t, dated(d+" 00:00", d+" 00:01", d+" 00:02")) }
	if days := load(t, traces.Options{}, day("2024-01-02"), day("2024-01-01")); !slices.Equal(days.Arrival[2:4], []float64{120, 86400}) {
		t.Errorf("two days: %v", days.Arrival)
	}
	if _, err := tracefile.Load(t.Context(), []string{paths[0], day("2024-01-01")}, traces.Options{}, nil); err == nil {
		t.Error("dates were merged with seconds")
	}
}

func TestKeepFailed(t *testing.T) {
	got := load(t, traces.Options{KeepFailed: true}, save(t, clean+"2,50,0\n"))
	if !slices.Equal(got.Output, []int32{5, 7, 1, 9}) || len(got.Origin.Skipped) != 0 || len(got.Origin.Notes) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestBatchesHoldWhatLoadGives(t *testing.T) {
	path := burstGPT(t, 80_000)
	var inputs []int32
	var models []string
	batches := 0
	origin, err := tracefile.Batches(t.Context(), []string{path}, traces.Options{}, func(batch arrow.RecordBatch) error {
		if batches++; !batch.Schema().Equal(tracefile.Schema()) || batch.Column(3).NullN() != int(batch.NumRows()) {
			t.Errorf("schema %v, with %d null tenants", batch.Schema(), batch.Column(3).NullN())
		}
		inputs = append(inputs, batch.Column(1).(*array.Int32).Values()...)
		for i := range int(batch.NumRows()) {
			models = append(models, strings.Clone(batch.Column(6).(*array.String).Value(i)))
		}
		return nil
	})
	want := load(t, traces.Options{}, path)
	if err != nil || batches != 2 || !slices.Equal(inputs, want.Input) || !slices.Equal(models, labels(want.Model)) || !reflect.DeepEqual(origin, want.Origin) {
		t.Errorf("%d batches, %d rows, origin %+v, error %v", batches, len(inputs), origin, err)
	}
	if _, err := tracefile.Batches(t.Context(), []string{path}, traces.Options{}, func(arrow.RecordBatch) error { return os.ErrClosed }); !errors.Is(err, os.ErrClosed) {
		t.Errorf("the caller's error became %v", err)
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := tracefile.Load(ctx, []string{burstGPT(t, 30_000)}, traces.Options{}, func(_, _ int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
