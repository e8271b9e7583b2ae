package main

import "github.com/urfave/cli/v3"

func (a *app) cluster() *cli.Command { return unbuilt("cluster") }
