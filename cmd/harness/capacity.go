package main

import "github.com/urfave/cli/v3"

func (a *app) capacity() *cli.Command { return unbuilt("capacity") }
