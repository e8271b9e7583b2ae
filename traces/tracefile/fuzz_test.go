package tracefile_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"harness/traces"
	"harness/traces/tracefile"
)

// fuzzLoad demands a located fault, or else a sound table that survives being written.
func fuzzLoad(f *testing.F, o traces.Options, seeds ...string) {
	for _, seed := range seeds {
		if len(seed) < 4096 {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		got, err := tracefile.Load(t.Context(), []string{save(t, content)}, o, nil)
		if fault := new(traces.Error); errors.As(err, &fault) && fault.File != "" {
			return
		} else if err != nil {
			t.Fatalf("%v is not a located fault", err)
		}
		if got.Len() == 0 || len(got.Input) != got.Len() || slices.Min(got.Input) < 0 || slices.Min(got.Output) < 1 {
			t.Fatalf("lengths %v and %v", got.Input, got.Output)
		}
		unsound := func(x float64) bool { return !(x >= 0) || math.IsInf(x, 0) }
		if got.Arrival != nil && (len(got.Arrival) != got.Len() || !slices.IsSorted(got.Arrival) || slices.ContainsFunc(got.Arrival, unsound)) {
			t.Fatalf("arrivals %v", got.Arrival)
		}
		checkRoundTrips(t, got, []string{"csv", "jsonl"}[len(content)%2])
	})
}

func FuzzRows(f *testing.F) {
	_, asCSV := written(f, fullTable(), "t.csv", "")
	_, asJSON := written(f, fullTable(), "t.jsonl", "")
	seeds := []string{asCSV, asJSON, `{"chat_id":2,"parent_chat_id":1,"timestamp":1,"input_length":2,"output_length":1,"hash_ids":[1]}`}
	for _, content := range savedForms() {
		seeds = append(seeds, content)
	}
	for _, c := range faults() {
		seeds = append(seeds, c[0])
	}
	fuzzLoad(f, traces.Options{CharsPerToken: 4}, seeds...)
}

func FuzzMeasuredRuns(f *testing.F) {
	fuzzLoad(f, traces.Options{CharsPerToken: 4}, detailedRun, recording)
}

func FuzzConversations(f *testing.F) {
	one := chat("system", "be brief, and be kind", "human", "a\n\"b\"", "gpt", "字", "human", "c", "gpt", "d")
	fuzzLoad(f, traces.Options{CharsPerToken: 1, Turns: "all"}, one+"\n"+one, "["+one+",null]",
		`{"id":1,"system":"s","messages":[{"role":"user","content":[{"text":"a"}]},{"role":"assistant","content":"b"}]}`)
}
