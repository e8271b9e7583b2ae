package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/urfave/cli/v3"

	"harness/experiments/report"
	"harness/experiments/study"
	"harness/stats"
	"harness/traces"
	"harness/traces/tracefile"
)

func (a *app) traceConvert() *cli.Command {
	return &cli.Command{
		Name:      "convert",
		Usage:     "write a trace in another format",
		ArgsUsage: "IN... OUT",
		Description: `The format of IN is recognised from its content; several files are read as one trace.
IN may also be builtin:NAME or pulled:NAME.
OUT ends in .csv, .jsonl, .json, .parquet or .arrow, and then in .gz or .zst to compress it.
--set takes the keys with which a study's workload reads and filters a trace.

Examples:
  harness trace convert BurstGPT_1.csv burst.parquet
  harness trace convert day1.csv day2.csv gpt4.csv.gz --set filter.model=GPT-4
  harness trace convert chats.json turns.jsonl --set turns=all
  harness trace convert azure.csv replay.jsonl --to mooncake`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "write the format `NAME`: " + strings.Join(tracefile.WriteFormats(), ", "), DefaultText: "by the ending of OUT"},
			&cli.BoolFlag{Name: "force", Usage: "with several inputs, replace OUT if it exists"},
		},
		Action: a.convertTrace,
	}
}

func (a *app) convertTrace(ctx context.Context, cmd *cli.Command) error {
	args, err := arguments(cmd, 2, -1)
	if err != nil {
		return err
	}
	if err := refuseFlags(cmd, "trace", "out", "tables", "figures", "fresh"); err != nil {
		return err
	}
	inputs, out := args[:len(args)-1], args[len(args)-1]
	format, err := tracefile.FormatFor(out, cmd.String("to"))
	if err != nil {
		return err
	}
	if err := protectInputs(cmd, inputs, out); err != nil {
		return err
	}
	options, err := traceOptions(cmd)
	if err != nil {
		return err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(min(jobs(cmd), runtime.NumCPU()))) // tokens are counted on all that Go may use
	t, err := study.LoadTrace(ctx, inputs, options, a.progress.update)
	if err != nil {
		return err
	}
	if err := tracefile.Write(out, t, format); err != nil {
		return err
	}
	if isStream(out, a.stdout) {
		a.stdout = a.stderr // the summary must not end up in the trace
	}
	return a.show(cmd, "", conversion(t, out, format))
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

func conversion(t *traces.Table, out, format string) *report.Document {
	origin := t.Origin
	d := &report.Document{
		Title:     "Converted trace",
		Answer:    []string{fmt.Sprintf("Wrote %s as %s. Requests: %d. Rows read (%s): %d.", out, format, t.Len(), origin.Format, origin.Rows)},
		Notes:     origin.Notes,
		Synthetic: origin.Synthetic,
		Warnings:  lostColumns(t, format),
		Fields: map[string]any{
			"format": origin.Format, "rows": origin.Rows, "requests": t.Len(), "skipped": origin.Skipped,
			"inputs": origin.Files, "output": out, "output_format": format,
		},
	}
	if skipped := origin.SkippedText(); skipped != "" {
		d.Answer = append(d.Answer, "Skipped ("+skipped+").")
	}
	return d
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
