package main

import "github.com/urfave/cli/v3"

func (a *app) report() *cli.Command { return unbuilt("report") }
