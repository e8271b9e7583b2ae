package main

import "github.com/urfave/cli/v3"

func (a *app) traceInspect() *cli.Command { return unbuilt("inspect") }
