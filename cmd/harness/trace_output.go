package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v3"

	"harness/experiments/report"
	"harness/stats"
	"harness/traces"
	"harness/traces/tracefile"
)

func toFlag() cli.Flag {
	return &cli.StringFlag{Name: "to", Usage: "write the format `NAME`: " + strings.Join(tracefile.WriteFormats(), ", "), DefaultText: "by the ending of OUT"}
}

// writeTrace saves a trace as out, and prints its summary d.
func (a *app) writeTrace(cmd *cli.Command, t *traces.Table, out, format string, d *report.Document) error {
	if err := tracefile.Write(out, t, format); err != nil {
		return err
	}
	if isStream(out, a.stdout) {
		a.stdout = a.stderr // the summary must not end up in the trace
	}
	d.Warnings = append(d.Warnings, lostColumns(t, format)...)
	return a.show(cmd, "", d)
}

// isStream reports whether path names what w writes to, as /dev/stdout does.
func isStream(path string, w io.Writer) bool {
	file, _ := w.(*os.File)
	open, err := file.Stat() // a nil file gives an error
	named, pathErr := os.Stat(path)
	return err == nil && pathErr == nil && os.SameFile(open, named)
}

// protectInputs refuses to replace an input, or what may be one: `convert *.csv` takes the last file for OUT.
func protectInputs(cmd *cli.Command, inputs []string, out string) error {
	target, err := os.Stat(out)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to lose, and writing reports any other cause
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
			return usagef(cmd, "%s is both an input and the output; name a new file to write", out)
		}
	}
	if len(inputs) > 1 && target.Mode().IsRegular() && !cmd.Bool("force") {
		return usagef(cmd, "the last argument is the output, and %s exists; add a new name after it, or replace it with --force", out)
	}
	return nil
}

// lostColumns warns of what a trace has and another tool's layout does not.
func lostColumns(t *traces.Table, format string) []stats.Warning {
	if format != "mooncake" && format != "vidur" && format != "burstgpt" {
		return nil
	}
	const mooncakeBlock = 512
	shares := t.Prefixes.Offsets != nil
	var lost []string
	for _, c := range []struct {
		name string
		lost bool
	}{
		{"tenants", t.Tenant.Codes != nil},
		{"priorities", t.Priority != nil},
		{"shared prefixes", shares && format != "mooncake"},
		{"parts of prefixes that fill no block of 512 tokens", shares && format == "mooncake" && max(t.Prefixes.BlockTokens, 1)%mooncakeBlock != 0},
		{"models", len(t.Model.Names) > 1 && format != "burstgpt"},
		{"measured latencies", t.TTFT != nil || t.E2E != nil},
	} {
		if c.lost {
			lost = append(lost, c.name)
		}
	}
	if lost == nil {
		return nil
	}
	return []stats.Warning{{
		Code:   "lost-columns",
		Detail: fmt.Sprintf("the %s layout has no place for the %s", format, strings.Join(lost, " or ")),
		Remedy: "leave out --to for a native file that holds everything",
	}}
}
