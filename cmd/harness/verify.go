package main

import "github.com/urfave/cli/v3"

func (a *app) verify() *cli.Command { return unbuilt("verify") }
