package main

import "github.com/urfave/cli/v3"

func (a *app) initStudy() *cli.Command { return unbuilt("init") }
