package experiments

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim"
	"harness/sim/settings"
	"harness/stats"
)

// A design is a study's cells with everything that spans their runs decided.
type design struct {
	study   *study.Study
	cells   []*study.Cell
	metrics []sim.Metric
	warmup  runner.Warmup
}

// prepare expands a study into cells and chooses their warm-up.
func prepare(ctx context.Context, s *study.Study, r *runner.Runner) (*design, error) {
	d := &design{study: s}
	var err error
	if d.cells, err = s.Cells(ctx); err != nil {
		return nil, err
	}
	if d.metrics, err = s.Metrics(d.cells); err != nil {
		return nil, err
	}
	d.warmup, err = r.ChooseWarmup(ctx, d.cells)
	return d, err
}

func (d *design) every(holds func(*study.Cell) bool) bool {
	return !slices.ContainsFunc(d.cells, func(c *study.Cell) bool { return !holds(c) })
}

// replayed reports whether replication r is the same window of a trace in every cell.
func (d *design) replayed() bool {
	return d.every(func(c *study.Cell) bool { return c.Source.Windows() > 0 })
}

// replications returns how many to run at first. Where nothing is random, more than one would only repeat it.
func (d *design) replications() int {
	if d.every((*study.Cell).Repeats) {
		return 1
	}
	return max(d.study.Config.Replications.Count, d.study.Config.Replications.Min)
}

// describe adds to a document how the design's numbers were made.
func (d *design) describe(doc *report.Document) {
	describe(doc, d.study, d.cells)
	doc.Notes = append(doc.Notes, d.warmupNotes()...)
	batches := func(c *study.Cell) bool { return c.Config.Queue != nil && c.Config.Queue.Policy == "batching" }
	if slices.ContainsFunc(d.cells, batches) && !d.every(batches) {
		doc.Notes = append(doc.Notes, "Batching serves a whole batch in the time of its slowest request, so it has up to max_batch times the capacity of the other policies.")
	}
	if d.every((*study.Cell).Repeats) && d.study.Config.Replications.Most() > 1 {
		doc.Warnings = append(doc.Warnings, stats.Warning{
			Code:   "deterministic",
			Detail: "nothing in this study is random, so each cell was run once and has no interval",
			Remedy: "for intervals use random arrivals, such as arrivals: resample; otherwise set replications: 1",
		})
	}
	if resolved, ok := doc.Manifest.Study.(map[string]any); ok && d.study.Config.Warmup.Requests == nil {
		resolved["warmup"] = d.warmup.Requests
	}
}

func (d *design) warmupNotes() []string {
	var notes []string
	for i, c := range d.cells {
		switch {
		case c.Config.Warmup.Requests != nil && c.Warmup > 0:
			notes = addNew(notes, fmt.Sprintf("Warm-up: the first %d requests of each run are left out, as the study says.", c.Warmup))
		case c.Config.Warmup.Requests != nil:
		case d.warmup.Cuts[i] < 0:
			notes = addNew(notes, "Warm-up: none where the traffic has no steady phase; those runs are measured whole, from an empty system.")
		default:
			notes = addNew(notes, fmt.Sprintf("Warm-up: the first %d requests of each run are left out, by MSER on averaged pilot runs, one cut for all cells.", c.Warmup))
		}
	}
	return notes
}

// mostNotes bounds what the cells may add to a document, as a factor can give each cell a note of its own.
const mostNotes = 12

// describe fills in what every document of a study says: its manifest, where the requests came from, and the doubts
// about the models of the given cells.
func describe(doc *report.Document, s *study.Study, cells []*study.Cell) {
	doc.Manifest.Study, doc.Manifest.Inputs = settings.Plain(s.Config), s.Inputs()
	notes := s.Notes()
	if s.Config.Description != "" {
		notes = append(notes, "Question: "+strings.TrimSpace(s.Config.Description))
	}
	for _, origin := range s.Origins() {
		if origin.Synthetic != "" {
			doc.Synthetic = origin.Synthetic
		}
		var skipped []string
		for _, reason := range slices.Sorted(maps.Keys(origin.Skipped)) {
			skipped = append(skipped, fmt.Sprintf("%d (%s)", origin.Skipped[reason], reason))
		}
		if len(skipped) > 0 {
			notes = addNew(notes, fmt.Sprintf("Of the trace's %d rows, these were skipped: %s.", origin.Rows, strings.Join(skipped, ", ")))
		}
		notes = addNew(notes, origin.Notes...)
	}
	for _, c := range cells {
		if len(notes) < mostNotes {
			notes = addNew(notes, c.Source.Notes()...)
		}
		if len(doc.Warnings) < 100 { // each cell's own still reach its rows
			doc.Warnings = addNew(doc.Warnings, modelWarnings(c)...)
		}
	}
	doc.Notes = addNew(doc.Notes, notes...)
}

// modelWarnings are the doubts that a cell's workload and system cast on every run.
func modelWarnings(c *study.Cell) []stats.Warning {
	return slices.Concat(c.Source.Warnings(), c.System.Traits().Warnings)
}

// addNew appends the items that the list lacks.
func addNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
