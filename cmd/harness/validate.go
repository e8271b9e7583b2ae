package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"harness/experiments"
	"harness/experiments/report"
)

func (a *app) validate() *cli.Command {
	return &cli.Command{
		Name:      "validate",
		Usage:     "put a simulation beside a measured run",
		ArgsUsage: "STUDY",
		Description: `The argument is a study that replays a trace with measured latencies, or such a trace alone.
Without step times in engine.latency, they are fitted to the first half of the run.

Examples:
  harness validate results/run/calibrate/calibrated.yaml
  harness validate other-run/study.yaml --set engine.latency=latency.yaml
  harness validate run.json --set 'engine.latency={gpu: h100, model: llama-3.1-8b}'`,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			args, err := arguments(cmd, 1, 1)
			if err != nil {
				return err
			}
			s, err := experiments.LoadMeasured(args[0], a.studyOptions(cmd))
			if err != nil {
				return err
			}
			dir := outDir(cmd, s.Config.Name)
			if err := report.CheckFolder(dir); err != nil {
				return err
			}
			d, err := experiments.Validate(ctx, s, experiments.CalibrateOptions{Jobs: jobs(cmd), Progress: a.progress.update})
			if err != nil {
				return err
			}
			return a.finish(cmd, dir, d)
		},
	}
}
