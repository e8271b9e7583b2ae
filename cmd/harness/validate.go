package main

import "github.com/urfave/cli/v3"

func (a *app) validate() *cli.Command { return unbuilt("validate") }
