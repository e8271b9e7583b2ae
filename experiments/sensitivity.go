package experiments

import (
	"context"

	"harness/experiments/internal/sensitivity"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
)

// SensitivityOptions are the settings of [Sensitivity].
type SensitivityOptions struct {
	// Key is a numeric key of the study, or "rho" for a queue's load ρ. The default is ρ where that is known, and
	// otherwise workload.load.
	Key string
	// Values has a default only for those two: 0.5 to 0.95 by 0.05, and 0.25 to 2 by 0.25.
	Values []float64
	// FixedLength keeps the study's run length and warm-up however near ρ is to 1.
	FixedLength bool
}

// Sensitivity runs every cell of a study at each value of one key, and compares the results with theory where there is
// any. Above ρ = 0.8, runs and warm-ups grow as 1/(1-ρ)². Where ρ is unknown, they grow if pilot runs do not settle.
func Sensitivity(ctx context.Context, s *study.Study, r *runner.Runner, o SensitivityOptions) (*report.Document, error) {
	return sensitivity.Run(ctx, s, r, sensitivity.Options(o))
}
