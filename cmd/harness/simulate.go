package main

import "github.com/urfave/cli/v3"

func (a *app) simulate() *cli.Command { return unbuilt("simulate") }
