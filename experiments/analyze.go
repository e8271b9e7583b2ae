package experiments

import (
	"harness/experiments/internal/runtable"
	"harness/experiments/report"
)

// AnalyzeOptions name the columns of a table of runs, and say how to analyse them.
type AnalyzeOptions struct {
	Responses []string `json:"responses"` // the first leads the answer
	Factors   []string `json:"factors"`
	Block     string   `json:"block,omitempty"`  // rows with the same value are paired
	Alpha     float64  `json:"alpha"`            // 0 is 0.05
	Adjust    string   `json:"adjust,omitempty"` // "holm" (the default) or "bonferroni"

	// Better is "lower", "higher" or "neither", for the first response. By default its name decides.
	Better string `json:"better,omitempty"`

	// AllowMissing accepts blocks that lack a run. Each comparison then uses the blocks that are complete for it.
	AllowMissing bool `json:"allow_missing,omitempty"`
}

// Analyze gives the intervals, analysis of variance and pairs of a CSV file with one row per run.
func Analyze(path string, o AnalyzeOptions) (*report.Document, error) {
	return runtable.Analyze(path, runtable.Options(o))
}
