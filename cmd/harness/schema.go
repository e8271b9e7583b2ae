package main

import "github.com/urfave/cli/v3"

func (a *app) schema() *cli.Command { return unbuilt("schema") }
