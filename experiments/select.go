package experiments

import (
	"context"

	"harness/experiments/internal/selection"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim"
)

// SelectOptions say what the best cell is, and how sure to be of it. The zero value has every default.
type SelectOptions struct {
	Metric string        // default: the study's first
	Better sim.Direction // default: the metric's own

	// The indifference zone is the least lead worth finding: in the metric's unit, or as a share of the best mean after
	// the first stage. Give at most one; the default is a share of 0.05.
	Zone, ZoneShare float64

	Probability float64 // of a correct selection; default: 1 - the study's alpha
	Initial     int     // observations of every cell before any is dropped; default 20
	Batch       int     // replications averaged into an observation; default: as many as their skew needs
	Max         int     // replications of a cell; default: the study's replications.max, or 2,000
}

// Select finds the best cell of a study by the procedure of Kim and Nelson, which stops running a cell once it is
// clearly behind another. The document's Fields hold "decided", and "best": the leader's level of each factor.
func Select(ctx context.Context, s *study.Study, r *runner.Runner, o SelectOptions) (*report.Document, error) {
	return selection.Run(ctx, s, r, selection.Options(o))
}
