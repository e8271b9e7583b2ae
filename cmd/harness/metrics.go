package main

import "github.com/urfave/cli/v3"

func (a *app) metrics() *cli.Command { return unbuilt("metrics") }
