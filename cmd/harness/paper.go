package main

import "github.com/urfave/cli/v3"

func (a *app) paper() *cli.Command { return unbuilt("paper") }
