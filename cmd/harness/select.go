package main

import "github.com/urfave/cli/v3"

func (a *app) selectBest() *cli.Command { return unbuilt("select") }
