package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/traces"
)

// loadTrace reads the named files, and those of --trace, as one trace.
func (a *app) loadTrace(ctx context.Context, cmd *cli.Command, names []string) (*traces.Table, error) {
	if names = append(names, cmd.StringSlice("trace")...); len(names) == 0 {
		return nil, usagef(cmd, "name a trace: a file, builtin:burstgpt or pulled:NAME")
	}
	options, err := traceOptions(cmd)
	if err != nil {
		return nil, err
	}
	return study.LoadTrace(ctx, names, options, a.progress.update)
}

// studyOptions passes on --trace, --format and --set.
func (a *app) studyOptions(cmd *cli.Command) study.Options {
	var set, files []string
	for _, name := range cmd.StringSlice("trace") {
		files = append(files, strconv.Quote(name))
	}
	if len(files) > 0 {
		set = append(set, "workload.trace=["+strings.Join(files, ", ")+"]")
	}
	if format := cmd.String("format"); format != "" {
		set = append(set, "workload.format="+strconv.Quote(format))
	}
	return study.Options{Set: append(set, cmd.StringSlice("set")...), Progress: a.progress.update}
}

// loadStudy reads the study that is the command's one argument.
func (a *app) loadStudy(cmd *cli.Command) (*study.Study, error) {
	args, err := arguments(cmd, 1, 1)
	if err != nil {
		return nil, err
	}
	s, err := study.Load(args[0], a.studyOptions(cmd))
	if err != nil {
		return nil, err
	}
	return s, report.CheckFolder(outDir(cmd, s.Config.Name))
}

// newRunner returns a runner whose journal is in dir. [app.conclude] closes it.
func (a *app) newRunner(cmd *cli.Command, dir string) *runner.Runner {
	return runner.New(runner.Options{Jobs: jobs(cmd), Dir: dir, Fresh: cmd.Bool("fresh"), Progress: a.progress.update})
}

// onStudy loads the command's study, and stores and prints what an experiment makes of it.
func (a *app) onStudy(cmd *cli.Command, experiment func(*study.Study) (*report.Document, error)) error {
	s, err := a.loadStudy(cmd)
	if err != nil {
		return err
	}
	d, err := experiment(s)
	if err != nil {
		return err
	}
	return a.finish(cmd, outDir(cmd, s.Config.Name), d)
}

// A replicated experiment plays its runs through a runner.
type replicated func(context.Context, *study.Study, *runner.Runner) (*report.Document, error)

// runStudy is [app.onStudy] for an experiment whose runs go to the journal.
func (a *app) runStudy(ctx context.Context, cmd *cli.Command, experiment replicated) error {
	s, err := a.loadStudy(cmd)
	if err != nil {
		return err
	}
	return a.runLoaded(ctx, cmd, s, experiment)
}

func (a *app) runLoaded(ctx context.Context, cmd *cli.Command, s *study.Study, experiment replicated) error {
	r := a.newRunner(cmd, outDir(cmd, s.Config.Name))
	d, err := experiment(ctx, s, r)
	return a.conclude(cmd, r, d, err)
}

// conclude closes the runner of an experiment that returned d and failure. If it succeeded, it stores and prints d.
func (a *app) conclude(cmd *cli.Command, r *runner.Runner, d *report.Document, failure error) error {
	if err := closeRunner(r, failure); err != nil {
		return err
	}
	if err := a.store(cmd, r.Dir(), d); err != nil {
		return err
	}
	if err := r.MarkStored(); err != nil {
		return err
	}
	addCounts(d, r)
	return a.show(cmd, r.Dir(), d)
}

// concludeShard is [app.conclude] for a shard, which stores only its runs.
func (a *app) concludeShard(cmd *cli.Command, r *runner.Runner, d *report.Document, failure error) error {
	if err := closeRunner(r, failure); err != nil {
		return err
	}
	addCounts(d, r)
	return a.show(cmd, "", d)
}

func closeRunner(r *runner.Runner, failure error) error {
	if err := r.Close(); err != nil && !errors.Is(failure, err) {
		return errors.Join(failure, err)
	}
	return failure
}

// addCounts says how many runs were reused. That differs between runs of one study, so it is shown and never stored.
func addCounts(d *report.Document, r *runner.Runner) {
	simulated, reused := r.Counts()
	if simulated+reused == 0 {
		return
	}
	if d.Fields == nil {
		d.Fields = map[string]any{}
	}
	d.Fields["runs_simulated"], d.Fields["runs_reused"] = simulated, reused
	d.Notes = append(d.Notes, fmt.Sprintf("Runs: %d simulated, %d reused from the journal.", simulated, reused))
	d.Notes = append(d.Notes, r.Moved()...)
}
