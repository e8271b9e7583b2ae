package main

import "github.com/urfave/cli/v3"

func (a *app) analyze() *cli.Command { return unbuilt("analyze") }
