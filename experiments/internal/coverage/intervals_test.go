package coverage

import (
	"fmt"
	"testing"

	"harness/experiments"
	"harness/experiments/runner"
	"harness/experiments/study"
)

// At ρ = 0.8 the mean wait is 4 s by Pollaczek-Khinchine, or 2·(1 + CV²) s for another law of service with mean 1.
const mm1 = `
metrics: [wait_mean]
workload: {arrivals: {process: poisson, rate: 0.8}, requests: 5000}
queue: {service: {dist: exponential, mean: 1}}
`

const heavyService = "queue.service={dist: lognormal, mean: 1, cv2: 4}"

// covering counts the studies whose interval in the cells table holds the truth.
func covering(t *testing.T, s *study.Study, truth float64, repeats int) (covered rate, replications float64) {
	seeds(s, repeats, func(s *study.Study, r *runner.Runner) {
		doc := must(experiments.Factorial(t.Context(), s, r))
		covered.add(column(doc, "cells", "ci_low")[0] <= truth && truth <= column(doc, "cells", "ci_high")[0])
		replications += column(doc, "cells", "n")[0] / float64(repeats)
	})
	return covered, replications
}

func TestDefaultInterval(t *testing.T) {
	t.Parallel()
	covered, _ := covering(t, parse(mm1), 4, size(200, 2000))
	atLeast(t, "intervals that cover, M/M/1", covered, 0.92)
	if *full {
		covered, _ = covering(t, parse(mm1, heavyService), 10, 1000)
		t.Logf("%v  intervals that cover, lognormal service (no limit)", covered)
	}
}

func TestSequentialStopping(t *testing.T) {
	t.Parallel()
	covered, n := covering(t, parse(mm1, "replications={precision: 0.05, max: 1000}"), 4, size(80, 1000))
	atLeast(t, fmt.Sprintf("intervals that cover after stopping at ±5%%, M/M/1, %.0f replications on average", n), covered, 0.92)
	if *full {
		covered, n = covering(t, parse(mm1, heavyService, "replications={precision: 0.15, max: 1000}"), 10, 1000)
		t.Logf("%v  intervals that cover after stopping at ±15%%, lognormal service, %.0f replications on average (no limit)", covered, n)
	}
}
