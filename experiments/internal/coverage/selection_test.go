package coverage

import (
	"fmt"
	"slices"
	"testing"

	"harness/experiments"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/stats"
)

// In each study the cell "best" leads all others by the zone or barely more, which is the hardest case that the guarantee
// covers. At a rate of 0.5, service of mean m and squared variation c waits m²(1 + c)/(4 - 2m) s on average.
const selectionBase = `
metrics: [wait_mean]
warmup: 100
workload: {arrivals: {process: poisson, rate: 0.5}, requests: 1000}
queue: {service: {dist: exponential, mean: 1}}
factors:
  system:
`

func level(name, dist string, mean, cv2 float64) string {
	return fmt.Sprintf("    %s: {queue.service: {dist: %s, mean: %v, cv2: %v}}\n", name, dist, mean, cv2)
}

// An outcome counts selections. One that ends undecided is not right.
type outcome struct {
	right, undecided, wrong rate
	warned, unwarned        rate // of skew; unwarned counts wrong selections only
	runs                    int
}

func selections(t *testing.T, s *study.Study, o experiments.SelectOptions, repeats int) (all outcome) {
	seeds(s, repeats, func(s *study.Study, r *runner.Runner) {
		doc := must(experiments.Select(t.Context(), s, r, o))
		decided, best := doc.Fields["decided"] == true, doc.Fields["best"].(map[string]string)["system"] == "best"
		all.right.add(decided && best)
		all.undecided.add(!decided)
		all.wrong.add(decided && !best)
		warned := slices.ContainsFunc(doc.Warnings, func(w stats.Warning) bool { return w.Code == "skewed" })
		all.warned.add(warned)
		all.unwarned.add(decided && !best && !warned)
		all.runs += len(column(doc, "runs", "replication"))
	})
	all.runs /= repeats
	return all
}

func TestSelection(t *testing.T) {
	t.Parallel()
	check := func(what string, s *study.Study, o experiments.SelectOptions, repeats int) {
		all := selections(t, s, o, repeats)
		atLeast(t, fmt.Sprintf("selections that are right, %s, %d runs on average", what, all.runs), all.right, 0.95)
		t.Logf("%v  of them warn of skew", all.warned)
	}
	// The best waits 1 s and the others 1.1 s.
	five := selectionBase + level("a", "gamma", 1, 1.2) + level("b", "lognormal", 1, 1.2) + level("best", "gamma", 1, 1) +
		level("c", "weibull", 1, 1.2) + level("d", "gamma", 1, 1.2)
	check("five cells, independent streams", parse(five, "streams=independent"), experiments.SelectOptions{Zone: 0.1}, size(20, 1000))
	// The best waits 2.5 s and the rival 3 s, with a long tail of bad runs.
	skewed := parse(selectionBase + level("rival", "lognormal", 1, 5) + level("best", "gamma", 1, 4))
	check("a heavy-tailed rival", skewed, experiments.SelectOptions{Zone: 0.5}, size(10, 1000))
	if !*full {
		return
	}
	// The rival waits 1.35 s against 1.1 s, but 0.8 s in its median run: its mean comes from runs that are seldom seen.
	extreme := parse(selectionBase + level("rival", "lognormal", 0.5, 15.2) + level("best", "gamma", 1, 1.2))
	all := selections(t, extreme, experiments.SelectOptions{Zone: 0.2, Max: 400}, 1000)
	t.Logf("%v  selections that are right, an extreme rival and --max 400 (no limit); %v are undecided", all.right, all.undecided)
	atMost(t, "selections that are wrong, an extreme rival", all.wrong, 0.05)
	t.Logf("%v  of them warn of skew; %v are wrong without a warning", all.warned, all.unwarned)
}
