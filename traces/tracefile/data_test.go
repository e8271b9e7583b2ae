package tracefile_test

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"harness/stats/testenv"
	"harness/traces"
	"harness/traces/tracefile"
)

// The counts of rows are the published ones; the sums of tokens are from Python's csv and json modules.
func TestRealTraces(t *testing.T) {
	cases := map[string]struct {
		format        string
		rows          int
		input, output int64
		span          float64
	}{
		"BurstGPT_1_first7days.csv":            {"burstgpt", 19431, 12216673, 4731261, 604753.0},
		"BurstGPT_2_week_api-gpt-4.csv":        {"burstgpt", 4818, 2443546, 1820174, 560770.0},
		"BurstGPT_3_first116.csv":              {"burstgpt", 116, 125037, 22539, 33109.0},
		"AzureLLMInferenceTrace_conv.csv":      {"azure", 19366, 22361870, 4088665, 3501.721937},
		"mooncake_conversation.jsonl":          {"mooncake", 12031, 144793823, 4122048, 3536.999},
		"bailian_sample.jsonl":                 {"bailian", 24, 35220, 7893, 28.019},
		"vidur_arrivals.csv":                   {"vidur", 500, 467684, 132536, 129.012474},
		"vidur_lengths_only.csv":               {"vidur", 2000, 5079765, 625186, 0.0},
		"llmservingsim_example.jsonl":          {"llmservingsim", 10, 120, 591, 0.980043269},
		"llmservingsim_sharegpt_lengths.jsonl": {"llmservingsim", 300, 67327, 83334, 29.136836395},
		"sharegpt_v3_first5.json":              {format: "sharegpt", rows: 5},
		"sharegpt_multiturn.masked.jsonl":      {format: "sharegpt", rows: 120},
	}
	files, err := os.ReadDir(testenv.Data(t, "traces"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			path := testenv.Data(t, "traces/"+file.Name())
			if file.Name() == "sharegpt_first_message.masked.json" {
				wantFault(t, path, traces.Options{}, "all 81 rows were skipped", "no reply")
				return
			}
			want, got := cases[file.Name()], load(t, traces.Options{}, path)
			skipped := 0
			for _, n := range got.Origin.Skipped {
				skipped += n
			}
			if got.Origin.Format != want.format || got.Origin.Rows != want.rows || got.Len()+skipped != want.rows {
				t.Errorf("got %d requests and %+v, want %+v", got.Len(), got.Origin, want)
			}
			if want.input > 0 && (sum(got.Input) != want.input || sum(got.Output) != want.output) {
				t.Errorf("tokens: %d and %d, want %+v", sum(got.Input), sum(got.Output), want)
			}
			if span := spanOf(got); math.Abs(span-want.span) > 1e-9 {
				t.Errorf("span %v, want %v", span, want.span)
			}
			checkRoundTrips(t, got, "csv", "jsonl", "parquet", "arrow")
		})
	}
}

func spanOf(t *traces.Table) float64 {
	if t.Arrival == nil {
		return 0
	}
	return t.Arrival[t.Len()-1] - t.Arrival[0]
}

func sum(counts []int32) (total int64) {
	for _, n := range counts {
		total += int64(n)
	}
	return total
}

func TestRealChecksumAndFailures(t *testing.T) {
	azure := load(t, traces.Options{}, testenv.Data(t, "traces/AzureLLMInferenceTrace_conv.csv"))
	if got := azure.Origin.Files[0].SHA256; got != "2f1e5b666d4e3055fdbba98598ce2ec307767b9064e03e2fa46676dbcc7d0bf8" {
		t.Errorf("SHA-256 is %s", got)
	}
	week := load(t, traces.Options{}, testenv.Data(t, "traces/BurstGPT_1_first7days.csv"))
	if want := map[string]int{"no output tokens": 1538}; !reflect.DeepEqual(week.Origin.Skipped, want) {
		t.Errorf("skipped %v, want %v", week.Origin.Skipped, want)
	}
	// Vidur's authors derived their file from Azure's.
	vidur := load(t, traces.Options{}, testenv.Data(t, "traces/vidur_arrivals.csv"))
	for i, at := range vidur.Arrival {
		if math.Abs(at-azure.Arrival[i]) > 1e-9 || vidur.Input[i] != azure.Input[i] {
			t.Fatalf("request %d arrives at %v in Vidur's file and at %v in Azure's", i, at, azure.Arrival[i])
		}
	}
}

func TestRealRecordingMatchesItsNativeForm(t *testing.T) {
	got := load(t, traces.Options{}, testenv.Data(t, "measured/rtx4090-llama8b/requests.jsonl"))
	want := load(t, traces.Options{}, testenv.Data(t, "measured/rtx4090-llama8b/trace.jsonl"))
	near := func(a, b float64) bool { return math.Abs(a-b) < 2e-6 } // the native form is rounded to microseconds
	if !slices.Equal(got.Input, want.Input) || !slices.Equal(got.Output, want.Output) || !slices.EqualFunc(got.Arrival, want.Arrival, near) ||
		!slices.EqualFunc(got.TTFT, want.TTFT, near) || !slices.EqualFunc(got.E2E, want.E2E, near) {
		t.Errorf("got  %v %v\nwant %v %v", got.TTFT[:3], got.E2E[:3], want.TTFT[:3], want.E2E[:3])
	}
	checkRoundTrips(t, got, "csv", "jsonl", "parquet", "arrow")
	wantFault(t, testenv.Data(t, "measured/vllm_bench_summaries.json"), traces.Options{}, "--save-detailed")
}

func TestRealConversationsTurnByTurn(t *testing.T) {
	got := load(t, traces.Options{Turns: "all"}, testenv.Data(t, "traces/sharegpt_multiturn.masked.jsonl"))
	later := 0
	for i := 1; i < got.Len(); i++ {
		if got.Conversation.At(i) != got.Conversation.At(i-1) {
			continue
		}
		later++
		before, now := got.Prefixes.At(i-1), got.Prefixes.At(i)
		if got.Input[i] <= got.Input[i-1]+got.Output[i-1] || len(now) != int(got.Input[i])/16 || !slices.Equal(now[:len(before)], before) {
			t.Fatalf("request %d does not extend the one before it", i)
		}
	}
	if later < 100 {
		t.Errorf("only %d later turns", later)
	}
	checkRoundTrips(t, got, "parquet")
}

func TestRealMooncakeIsWrittenAsItWas(t *testing.T) {
	want := load(t, traces.Options{}, testenv.Data(t, "traces/mooncake_conversation.jsonl"))
	path := filepath.Join(t.TempDir(), "again.jsonl")
	if err := tracefile.Write(path, want, "mooncake"); err != nil {
		t.Fatal(err)
	}
	got := load(t, traces.Options{}, path)
	if checkSame(t, got, want); !strings.HasPrefix(got.Origin.Format, "mooncake") {
		t.Errorf("format %s", got.Origin.Format)
	}
}
