package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/lockedfile"
	"github.com/urfave/cli/v3"

	"harness/experiments/report"
)

// commandName returns "factorial" or "metrics export".
func commandName(cmd *cli.Command) string { return strings.Join(cmd.Path()[1:], " ") }

// outDir returns --out, or else results/<name>/<command>. The name is a study's, or a file's from [stem].
func outDir(cmd *cli.Command, name string) string {
	if dir := cmd.String("out"); dir != "" {
		return dir
	}
	safe := []rune(strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) {
			return r
		}
		return '-'
	}, name), ".-"))
	if len(safe) == 0 {
		safe = []rune("study")
	}
	return filepath.Join("results", string(safe[:min(len(safe), 60)]), strings.Join(cmd.Path()[1:], "-"))
}

// stem returns the name of a file without its folder and endings.
func stem(path string) string {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".gz"), ".zst")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// finish stores a document in dir and prints it.
func (a *app) finish(cmd *cli.Command, dir string, d *report.Document) error {
	if err := a.store(cmd, dir, d); err != nil {
		return err
	}
	return a.show(cmd, dir, d)
}

func (a *app) store(cmd *cli.Command, dir string, d *report.Document) error {
	a.progress.clear()
	if d.Manifest.Command == "" {
		d.Manifest.Command = commandName(cmd)
	}
	if d.Manifest.Version == "" {
		d.Manifest.Version = version()
	}
	// Two processes take turns, so that a folder never holds tables of both. Some shared file systems have no locks;
	// there each file is still replaced whole.
	if os.MkdirAll(dir, 0o777) == nil {
		if unlock, err := lockedfile.MutexAt(filepath.Join(dir, ".lock")).Lock(); err == nil {
			defer unlock()
		}
	}
	return report.Write(dir, d, reportOptions(cmd))
}

// show prints a document, as JSON or for people. Dir is where it is stored, or "" if it is not.
func (a *app) show(cmd *cli.Command, dir string, d *report.Document) error {
	a.progress.clear()
	if cmd.Bool("json") {
		report.Warnings(a.stderr, d)
		return report.JSON(a.stdout, d)
	}
	if err := report.Terminal(a.stdout, d, terminalWidth(a.stdout)); err != nil {
		return err
	}
	report.Warnings(a.stderr, d)
	var err error
	switch {
	case dir == "":
	case cmd.Bool("no-report"):
		_, err = fmt.Fprintf(a.stdout, "\nTables: %s\n", dir)
	default:
		_, err = fmt.Fprintf(a.stdout, "\nReport: %s\n", filepath.Join(dir, "report.html"))
	}
	return err
}
