package main

import "github.com/urfave/cli/v3"

func (a *app) sensitivity() *cli.Command { return unbuilt("sensitivity") }
