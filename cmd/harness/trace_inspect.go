package main

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"harness/experiments"
	"harness/experiments/report"
	"harness/traces"
)

func (a *app) traceInspect() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "show a trace's rate, lengths, bursts, mix and prefix reuse",
		ArgsUsage: "FILE...",
		Description: `FILE may also be builtin:NAME or pulled:NAME; several files are read as one trace.
--set takes the keys with which a study's workload reads and filters a trace.

Examples:
  harness trace inspect builtin:burstgpt
  harness trace inspect BurstGPT_1.csv --set filter.model=GPT-4 --set filter.to_s=86400
  harness trace inspect chats.json --set turns=all --json`,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			t, dir, err := a.traceArgument(ctx, cmd)
			if err != nil {
				return err
			}
			d, err := experiments.Inspect(t)
			if err != nil {
				return err
			}
			return a.finish(cmd, dir, d)
		},
	}
}

// traceArgument loads the trace that a command's arguments name, and returns the folder for results about it.
func (a *app) traceArgument(ctx context.Context, cmd *cli.Command) (*traces.Table, string, error) {
	if err := refuseFlags(cmd, "fresh"); err != nil {
		return nil, "", err
	}
	names := cmd.Args().Slice()
	t, err := a.loadTrace(ctx, cmd, names)
	if err != nil {
		return nil, "", err
	}
	dir := outDir(cmd, stem(slices.Concat(names, cmd.StringSlice("trace"))[0]))
	return t, dir, report.CheckFolder(dir)
}
