package main

import "github.com/urfave/cli/v3"

func (a *app) warmup() *cli.Command { return unbuilt("warmup") }
