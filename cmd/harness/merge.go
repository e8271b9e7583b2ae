package main

import "github.com/urfave/cli/v3"

func (a *app) merge() *cli.Command { return unbuilt("merge") }
