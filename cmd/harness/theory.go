package main

import "github.com/urfave/cli/v3"

func (a *app) theory() *cli.Command { return unbuilt("theory") }
