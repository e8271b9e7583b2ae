package main

import "github.com/urfave/cli/v3"

func (a *app) compare() *cli.Command { return unbuilt("compare") }
