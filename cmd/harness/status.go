package main

import "github.com/urfave/cli/v3"

func (a *app) status() *cli.Command { return unbuilt("status") }
