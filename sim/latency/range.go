package latency

import (
	"fmt"

	"harness/stats"
)

// A Range holds the largest steps of some runs. Each figure is a maximum over steps, taken by itself.
type Range struct {
	BatchTokens   int `yaml:"batch_tokens" min:"0" doc:"The most tokens in one step."`
	Sequences     int `yaml:"sequences" min:"0" doc:"The most requests in one step."`
	ContextTokens int `yaml:"context_tokens" min:"0" doc:"The most context tokens, summed over the decodes of one step."`
	PromptTokens  int `yaml:"prompt_tokens" min:"0" doc:"The longest prompt."`
}

// Union returns the smallest range that holds both.
func (r Range) Union(other Range) Range {
	return Range{
		max(r.BatchTokens, other.BatchTokens), max(r.Sequences, other.Sequences),
		max(r.ContextTokens, other.ContextTokens), max(r.PromptTokens, other.PromptTokens),
	}
}

// Outside warns of each figure of a run that is more than a quarter beyond the covered range r. The text leaves out the
// run's own figure, so that the warnings of many runs merge. A nil range gives none.
func (r *Range) Outside(seen Range) []stats.Warning {
	if r == nil {
		return nil
	}
	var warnings []stats.Warning
	for _, f := range []struct {
		covered, seen int
		what, remedy  string
	}{
		{r.BatchTokens, seen.BatchTokens, "tokens in a step", "this token budget"},
		{r.Sequences, seen.Sequences, "requests in a step", "as many requests at once"},
		{r.ContextTokens, seen.ContextTokens, "tokens of context in a step", "as full a KV cache"},
		{r.PromptTokens, seen.PromptTokens, "tokens in a prompt", "prompts as long"},
	} {
		if f.covered > 0 && float64(f.seen) > 1.25*float64(f.covered) {
			warnings = append(warnings, stats.Warning{
				Code:   "outside-calibration",
				Detail: fmt.Sprintf("step times are extrapolated: the calibration saw at most %d %s, and this run goes over 25%% beyond", f.covered, f.what),
				Remedy: "calibrate again, adding a measured run with " + f.remedy,
			})
		}
	}
	return warnings
}
