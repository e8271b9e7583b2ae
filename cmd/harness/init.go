package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"harness/configs"
	"harness/sim/settings"
)

func (a *app) initStudy() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "write an example study to start from",
		ArgsUsage: "[NAME]",
		Description: "Writes NAME.yaml, by default study.yaml, and never overwrites a file. The names are:\n  " +
			strings.Join(configs.Names(), ", ") + "\n\nExample:\n  harness init && harness factorial study.yaml",
		ShellComplete: func(_ context.Context, cmd *cli.Command) {
			fmt.Fprintln(cmd.Root().Writer, strings.Join(configs.Names(), "\n"))
		},
		Action: func(_ context.Context, cmd *cli.Command) error {
			args, err := arguments(cmd, 0, 1)
			if err != nil {
				return err
			}
			if err := refuseFlags(cmd, "set", "trace", "format"); err != nil {
				return err
			}
			name := strings.TrimSuffix(append(args, "study")[0], ".yaml")
			if !slices.Contains(configs.Names(), name) {
				return settings.Unknown("", "example", name, configs.Names())
			}
			path := filepath.Join(cmd.String("out"), name+".yaml")
			if err := writeNew(path, configs.Text(name)); err != nil {
				return err
			}
			if cmd.Bool("json") {
				return json.NewEncoder(a.stdout).Encode(map[string]string{"file": path})
			}
			_, err = fmt.Fprintf(a.stdout, "Wrote %s. Run it with: harness %s %[1]s\n", path, firstCommand(name))
			return err
		},
	}
}

// firstCommand returns the command with which an example's opening comment first runs it.
func firstCommand(name string) string {
	if found := regexp.MustCompile(`(?m)^# +harness ([a-z ]+) \S+\.yaml`).FindSubmatch(configs.Text(name)); found != nil {
		return string(found[1])
	}
	return "factorial"
}

func writeNew(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return &settings.Error{Where: path, Problem: "already exists, and is left as it is; move it, or use --out with another folder"}
	} else if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
