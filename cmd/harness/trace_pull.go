package main

import "github.com/urfave/cli/v3"

func (a *app) tracePull() *cli.Command { return unbuilt("pull") }
