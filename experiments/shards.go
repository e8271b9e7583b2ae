package experiments

import (
	"context"
	"fmt"
	"strings"

	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim/settings"
)

// Freeze decides everything that spans the runs of a factorial study, and stores the plan for a number of shards in the
// runner's folder. It simulates pilot runs only.
func Freeze(ctx context.Context, s *study.Study, r *runner.Runner, shards int) (*runner.Plan, error) {
	_, plan, err := freeze(ctx, s, r, shards)
	return plan, err
}

func freeze(ctx context.Context, s *study.Study, r *runner.Runner, shards int) (*design, *runner.Plan, error) {
	if s.Config.Replications.Count == 0 {
		return nil, nil, s.Errorf("replications", "a target precision cannot be split into shards, as each look needs all runs before it; give a fixed number")
	}
	d, err := prepare(ctx, s, r)
	if err != nil {
		return nil, nil, err
	}
	plan := runner.NewPlan(s, d.cells, d.metrics, d.replications(), shards)
	return d, plan, r.Begin(plan)
}

// Shard runs one slice of a factorial study into the runner's folder. [Merge] analyses the slices together.
func Shard(ctx context.Context, s *study.Study, r *runner.Runner, shard runner.Shard) (*report.Document, error) {
	d, plan, err := freeze(ctx, s, r, shard.Count)
	if err != nil {
		return nil, err
	}
	if err := r.RunShard(ctx, plan, d.cells, d.metrics, shard); err != nil {
		return nil, err
	}
	return &report.Document{
		Title:  s.Config.Name + ": shard " + shard.String(),
		Answer: []string{fmt.Sprintf("Shard %s is done. When all are, harness merge %s writes the results.", shard, r.Dir())},
		Fields: map[string]any{"shard": shard.Index, "shards": shard.Count},
	}, nil
}

// Merge checks the runner's folder against its plan, and returns what [Factorial] would have.
func Merge(ctx context.Context, r *runner.Runner, o study.Options) (*report.Document, error) {
	plan, err := runner.ReadPlan(r.Dir())
	if err != nil {
		return nil, err
	}
	gaps, err := plan.Gaps(r.Dir())
	if err != nil {
		return nil, err
	}
	if len(gaps) > 0 {
		return nil, fmt.Errorf("%s cannot be merged yet:\n  %s\nrun those with harness factorial and the same --out; finished runs are kept",
			r.Dir(), strings.Join(describeGaps(plan, gaps), "\n  "))
	}
	s, err := plan.Study.Study(o)
	if err != nil {
		return nil, err
	}
	d, err := prepare(ctx, s, r)
	if err != nil {
		return nil, err
	}
	if runner.NewPlan(s, d.cells, d.metrics, plan.Replications, plan.Shards).Digest() != plan.Digest() {
		return nil, &settings.Error{Where: r.Dir(), Problem: "its runs were made from another trace, latency file or version of the simulator than this one; restore that, or run the shards again"}
	}
	slopes, err := d.controlSlopes(ctx, r)
	if err != nil {
		return nil, err
	}
	samples, err := r.Run(ctx, d.cells, d.metrics, 0, plan.Replications)
	if err != nil {
		return nil, err
	}
	return d.analyse(samples, slopes)
}

func describeGaps(plan *runner.Plan, gaps []runner.Gap) []string {
	const most = 20
	var lines []string
	for _, gap := range gaps[:min(len(gaps), most)] {
		first := gap.Missing[0]
		line := fmt.Sprintf("shard %s is missing %s, from replication %d", gap.Shard, count(len(gap.Missing), "run"), first/len(plan.Cells))
		if label := plan.Cells[first%len(plan.Cells)].Label; label != "" {
			line += " of " + label
		}
		if gap.Foreign {
			line += " (it was run with other settings than the latest shard)"
		}
		lines = append(lines, line)
	}
	if len(gaps) > most {
		lines = append(lines, fmt.Sprintf("and %d more shards; harness status --json lists all", len(gaps)-most))
	}
	return lines
}

// Status says how far the factorial study in a folder has come. It reads the folder alone.
func Status(dir string) (*report.Document, error) {
	plan, err := runner.ReadPlan(dir)
	if err != nil {
		return nil, err
	}
	gaps, err := plan.Gaps(dir)
	if err != nil {
		return nil, err
	}
	done, incomplete := plan.Runs(), []int{}
	for _, gap := range gaps {
		done -= len(gap.Missing)
		incomplete = append(incomplete, gap.Shard.Index)
	}
	doc := &report.Document{
		Title:  fmt.Sprintf("%s: %s × %s", plan.Name, count(len(plan.Cells), "cell"), count(plan.Replications, "replication")),
		Answer: []string{fmt.Sprintf("%d of %d runs are finished (%d%%).", done, plan.Runs(), 100*done/plan.Runs())},
		Fields: map[string]any{"runs": plan.Runs(), "finished": done, "shards": plan.Shards, "incomplete_shards": incomplete},
	}
	switch {
	case len(gaps) > 0 && plan.Shards > 1:
		doc.Sections = []report.Section{{Preformatted: strings.Join(describeGaps(plan, gaps), "\n")}}
	case len(gaps) > 0:
		doc.Answer = append(doc.Answer, "If it has stopped, the same command goes on from here.")
	case plan.Shards > 1:
		doc.Answer = append(doc.Answer, "harness merge "+dir+" writes the results.")
	}
	if plan.Sequential {
		doc.Notes = []string{"The study runs to a target precision, so it may add replications."}
	}
	return doc, nil
}
