package main

import "github.com/urfave/cli/v3"

func (a *app) crn() *cli.Command { return unbuilt("crn") }
