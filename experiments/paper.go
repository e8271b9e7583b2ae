package experiments

import (
	"context"

	"harness/experiments/internal/paper"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
)

// PaperOptions are the settings of [Paper].
type PaperOptions struct {
	Tasks []int         // from 1 to 6; none means all
	Study study.Options // may change the seed, queue.tokens_per_second, and the trace with its reading and filter
	Quick bool          // gives the sound analyses a tenth of their replications
}

// Paper reproduces the BurstGPT queueing study by its own recipe, configs/paper.yaml. Beside each result it puts a sound
// analysis, from which it computes a verdict on each published claim.
func Paper(ctx context.Context, r *runner.Runner, o PaperOptions) (*report.Document, error) {
	return paper.Run(ctx, r, paper.Options(o))
}
