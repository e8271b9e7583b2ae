package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"harness/experiments"
)

func (a *app) simulate() *cli.Command {
	return &cli.Command{
		Name:      "simulate",
		Usage:     "play one run of a study's base settings, request by request",
		ArgsUsage: "STUDY",
		Description: `Factors and replications are ignored, and a replay covers the whole trace.

Examples:
  harness simulate configs/study.yaml
  harness simulate configs/replay.yaml --trace mine.csv --set queue.policy=sjf`,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			s, err := a.loadStudy(cmd)
			if err != nil {
				return err
			}
			d, err := experiments.Simulate(ctx, s)
			if err != nil {
				return err
			}
			return a.finish(cmd, outDir(cmd, s.Config.Name), d)
		},
	}
}
