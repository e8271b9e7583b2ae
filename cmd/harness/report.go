package main

import (
	"cmp"
	"context"

	"github.com/urfave/cli/v3"

	"harness/experiments/report"
)

func (a *app) report() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "render stored results again, without simulating",
		ArgsUsage: "DIR",
		Description: `Examples:
  harness report results/study/factorial
  harness report results/study/factorial --tables latex --figures pdf`,
		Action: func(_ context.Context, cmd *cli.Command) error {
			args, err := arguments(cmd, 1, 1)
			if err != nil {
				return err
			}
			if err := refuseFlags(cmd, "set", "trace", "format", "fresh"); err != nil {
				return err
			}
			d, err := report.Read(args[0])
			if err != nil {
				return err
			}
			return a.finish(cmd, cmp.Or(cmd.String("out"), args[0]), d)
		},
	}
}
