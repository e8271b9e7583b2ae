package coverage

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"harness/experiments"
	"harness/experiments/runner"
)

// waitFromEmpty is the exact mean wait of the requests after the warm-up, in a first-come queue that starts empty, with
// Poisson arrivals at rate rho and gamma service of mean 1. By Spitzer's identity request n waits Σ E[max(X - Y, 0)]/k
// over k < n, where X is the sum of k service times and Y that of k gaps.
func waitFromEmpty(rho, cv2 float64, warmup, requests int) float64 {
	x := cv2 / (cv2 + 1/rho)
	var wait, sum float64
	for k := 1; k < requests; k++ {
		gaps, shape := float64(k), float64(k)/cv2
		if wait += mathext.RegIncBeta(gaps, shape+1, x) - mathext.RegIncBeta(gaps+1, shape, x)/rho; k >= warmup {
			sum += wait
		}
	}
	return sum / float64(requests-warmup)
}

// The whole study has the runs of harness paper's task 6. The quick one has shorter runs, and so a larger bias.
func TestStartingEmptyExplainsTheBiasAtHighLoad(t *testing.T) {
	t.Parallel()
	const rho, cv2 = 0.95, 0.655 // the CV² of BurstGPT's first week
	requests := size(1000, 5000)
	s := parse(mm1, fmt.Sprint("workload.arrivals.rate=", rho), fmt.Sprintf("queue.service={dist: gamma, mean: 1, cv2: %v}", cv2),
		fmt.Sprint("workload.requests=", requests), fmt.Sprint("warmup=", requests/5), fmt.Sprint("replications=", size(2000, 40_000)))
	doc := must(experiments.Factorial(t.Context(), s, runner.New(runner.Options{Jobs: 1})))
	bias := func(wait float64) float64 { return 100 * (wait/(rho*(1+cv2)/2/(1-rho)) - 1) }
	low, high, exact := bias(column(doc, "cells", "ci_low")[0]), bias(column(doc, "cells", "ci_high")[0]), bias(waitFromEmpty(rho, cv2, requests/5, requests))
	judge(t, fmt.Sprintf("%.2f%% to %.2f%%  the bias against the steady state at ρ = 0.95 (exactly %.2f%%)", low, high, exact), low <= exact && exact <= high && high < 0)
}
