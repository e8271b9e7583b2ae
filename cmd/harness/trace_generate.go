package main

import "github.com/urfave/cli/v3"

func (a *app) traceGenerate() *cli.Command { return unbuilt("generate") }
