package main

import "github.com/urfave/cli/v3"

func (a *app) fit() *cli.Command { return unbuilt("fit") }
