package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"harness/experiments"
	"harness/experiments/runner"
	"harness/experiments/study"
)

func (a *app) merge() *cli.Command {
	return &cli.Command{
		Name:      "merge",
		Usage:     "check that all shards of a study are done, and write its results",
		ArgsUsage: "DIR",
		Description: `The results are the same, byte for byte, as those of one local run.

Example:
  harness factorial study.yaml --shard 0/2 --out shared
  harness factorial study.yaml --shard 1/2 --out shared
  harness merge shared`,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			args, err := arguments(cmd, 1, 1)
			if err != nil {
				return err
			}
			if err := refuseFlags(cmd, "set", "trace", "format", "fresh", "out"); err != nil {
				return err
			}
			plan, err := runner.ReadPlan(args[0])
			if err != nil {
				return err
			}
			return a.mergePlan(ctx, cmd, plan, args[0])
		},
	}
}

func (a *app) mergePlan(ctx context.Context, cmd *cli.Command, plan *runner.Plan, dir string) error {
	r := a.newRunner(cmd, dir)
	d, err := experiments.Merge(ctx, plan, r, study.Options{Progress: a.progress.update})
	if err == nil {
		d.Manifest.Command = "factorial"
	}
	if err := a.conclude(cmd, r, d, err); err != nil {
		return err
	}
	return plan.MarkMerged(dir)
}
