package main

import "github.com/urfave/cli/v3"

func (a *app) factorial() *cli.Command { return unbuilt("factorial") }
