package main

import "github.com/urfave/cli/v3"

func (a *app) calibrate() *cli.Command { return unbuilt("calibrate") }
