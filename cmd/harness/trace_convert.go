package main

import "github.com/urfave/cli/v3"

func (a *app) traceConvert() *cli.Command { return unbuilt("convert") }
