package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"
)

// unbuilt holds the name of a command that does not exist yet.
func unbuilt(name string) *cli.Command {
	return &cli.Command{Name: name, Hidden: true, Action: func(context.Context, *cli.Command) error {
		return errors.New(name + " is not built yet")
	}}
}
