package experiments

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"harness/experiments/figures"
	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/sim/settings"
	"harness/stats"
)

// WarmupOptions are the settings of [Warmup]. With the zero value it finds the cut that `warmup: mser` would use.
type WarmupOptions struct {
	Pilots int // runs averaged in each cell
	Batch  int // requests in a batch: the m of MSER-m
	Window int // batches on each side of a point of Welch's moving average
}

const (
	mostWarmupPilots = 10_000
	mostWarmupPoints = 20_000_000 // batches in all cells together
	mostWarmupPanels = 6
	mostWarmupRows   = 24
)

// A settling is how one cell's latency leaves the empty start behind.
type settling struct {
	cell *study.Cell
	runner.Transient
	mser   stats.Truncation // in batches
	smooth []float64
}

func (s settling) cut() int { return s.mser.Cut * s.Batch }

const (
	statusSettled  = "settled"
	statusNoSteady = "no-steady-state"
	statusNoPhase  = "no-steady-phase"
	statusDrifting = "drifting"
)

func (s settling) status() string {
	switch {
	case !s.cell.Source.Facts().Stationary:
		return statusNoPhase
	case s.cell.Overloaded():
		return statusNoSteady
	case s.mser.Late:
		return statusDrifting
	}
	return statusSettled
}

// Warmup finds how many requests each cell needs to settle, by MSER on the average of pilot runs, and draws Welch's plot.
func Warmup(ctx context.Context, s *study.Study, r *runner.Runner, o WarmupOptions) (*report.Document, error) {
	cells, err := s.Cells(ctx)
	if err != nil {
		return nil, err
	}
	o.Pilots = cmp.Or(o.Pilots, s.Config.Warmup.Pilots, 10)
	all, err := settlings(ctx, cells, r, o)
	if err != nil {
		return nil, err
	}
	chosen := sharedCut(all)
	longest := slices.Clone(all) // the cells that decide the cut, and then the others
	slices.SortStableFunc(longest, func(a, b settling) int { return b.need() - a.need() })
	shown := slices.Clone(longest[:min(len(all), mostWarmupPanels)])
	if last := longest[len(all)-1]; last.need() < 0 && shown[len(shown)-1].need() >= 0 {
		shown[len(shown)-1] = last
	}
	title := func(x settling) string { return levelsOf(s, x.cell) }

	doc := &report.Document{Title: s.Config.Name + ": warm-up", Answer: warmupAnswer(all, longest[0], chosen), Fields: map[string]any{"warmup": chosen}}
	welch, curves := welchFigure(shown, chosen, title), mserFigure(shown, title)
	if len(s.Factors) > 0 {
		if welch.Note = "Panels are named by " + factorsOf(s) + "."; len(shown) < len(all) {
			welch.Note += fmt.Sprintf(" %d of %d cells are shown, those with the longest cuts first.", len(shown), len(all))
		}
		curves.Note = welch.Note
	}
	doc.Sections = []report.Section{{
		Title:   "Warm-up",
		Tables:  []report.Table{warmupDigest(s, longest), warmupTable(s, all, chosen), welchTable(s, all)},
		Figures: []figures.Figure{welch, curves},
	}}
	if !slices.ContainsFunc(all, func(x settling) bool { return x.status() != statusNoPhase }) {
		doc.Sections[0].Tables = doc.Sections[0].Tables[1:] // these cuts mean nothing
	}
	describe(doc, s, cells)
	doc.Notes = append(doc.Notes, fmt.Sprintf("MSER-%d on the end-to-end latency of %s of each cell, averaged. The cut for all cells is the longest that a "+
		"settled cell needs, plus a quarter, and at most half a run.", all[0].Batch, count(all[0].Pilots, "pilot run")))
	warnOfCells(doc, len(all), func(i int) (string, []stats.Warning) { return cells[i].Label, all[i].warnings() })
	return doc, nil
}

func settlings(ctx context.Context, cells []*study.Cell, r *runner.Runner, o WarmupOptions) ([]settling, error) {
	if o.Pilots < 1 || o.Pilots > mostWarmupPilots || o.Batch < 0 || o.Window < 0 {
		return nil, settings.Errorf("", "the pilots must be from 1 to %d, and the batch and the window positive", mostWarmupPilots)
	}
	const leastBatches = 4
	points := 0
	for _, c := range cells {
		n, batch := c.Source.Requests(), cmp.Or(o.Batch, max(5, c.Source.Requests()/1000))
		if n/batch < leastBatches {
			return nil, settings.Errorf("", "a run of %s has fewer than %d batches of %d; use a smaller --batch, or raise workload.requests", count(n, "request"), leastBatches, batch)
		}
		points += n / batch
	}
	if points > mostWarmupPoints {
		return nil, settings.Errorf("", "the cells have %d batches together, and the limit is %d; use a larger --batch, or fewer cells", points, mostWarmupPoints)
	}
	transients, err := r.Transients(ctx, cells, o.Pilots, o.Batch)
	if err != nil {
		return nil, err
	}
	all := make([]settling, len(cells))
	for i, t := range transients {
		window := min(cmp.Or(o.Window, max(1, len(t.Series)/40)), len(t.Series)/2)
		all[i] = settling{cell: cells[i], Transient: t, mser: stats.MSER(t.Series, 1), smooth: stats.MovingAverage(t.Series, window)}
	}
	return all, nil
}

// need is the cut of a settled cell, and -1 for any other.
func (s settling) need() int {
	if s.status() != statusSettled {
		return -1
	}
	return s.cut()
}

func sharedCut(all []settling) int {
	var w runner.Warmup
	var cells []*study.Cell
	for _, s := range all {
		cut := s.cut()
		if s.status() == statusNoPhase {
			cut = -1
		}
		cells, w.Cuts, w.Late = append(cells, s.cell), append(w.Cuts, cut), append(w.Late, s.mser.Late)
	}
	return w.Shared(cells)
}

// cutTooShort reports whether the study fixes a warm-up that is less than the cell needs.
func (s settling) cutTooShort() bool {
	return s.cell.Config.Warmup.Requests != nil && s.cell.Warmup < s.need()
}

func (s settling) warnings() []stats.Warning {
	warnings := modelWarnings(s.cell)
	switch status := s.status(); {
	case status == statusNoSteady:
		return append(warnings, stats.Warning{Code: status, Detail: "the load is more than can be served, so no warm-up is long enough", Remedy: "lower the load, add capacity or limit the queue"})
	case status == statusDrifting:
		return append(warnings, stats.Warning{
			Code: status, Detail: "latency was still drifting half-way through the run",
			Remedy: "raise workload.requests or --pilots; if it goes on rising, the load is too high",
		})
	case s.cutTooShort():
		return append(warnings, stats.Warning{Code: "short-warmup", Detail: "the study's warm-up is shorter than MSER's cut", Remedy: "raise it, or use warmup: mser"})
	}
	return warnings
}

func warmupAnswer(all []settling, longest settling, chosen int) []string {
	statuses := map[string]int{}
	for _, s := range all {
		statuses[s.status()]++
	}
	switch {
	case statuses[statusNoPhase] == len(all):
		return []string{"This traffic has no steady phase, so there is no warm-up to cut: measure its runs whole."}
	case statuses[statusSettled] == 0:
		return []string{fmt.Sprintf("No cell settles within half a run, so no cut is enough. warmup: mser would leave out %s.", count(chosen, "request"))}
	}
	where := ""
	if longest.cell.Label != "" {
		where = ", at " + longest.cell.Label
	}
	answer := []string{fmt.Sprintf("Leave out the first %s of %d: warmup: %d. MSER's longest cut is %d%s.",
		count(chosen, "request"), longest.cell.Source.Requests(), chosen, longest.cut(), where)}
	if chosen == 0 {
		answer[0] = "MSER finds nothing to leave out: the empty start is lost in the noise of the pilot runs."
	} else {
		answer[0] += fmt.Sprintf(" There the mean end-to-end latency is %s s after the cut, and %s s with no cut.",
			report.Format(longest.mser.Mean), report.Format(stats.Mean(longest.Series)))
	}
	if slices.ContainsFunc(all, settling.cutTooShort) {
		answer = append(answer, "The study's own warm-up is too short by this rule.")
	} else if longest.cell.Config.Warmup.Requests != nil {
		answer = append(answer, fmt.Sprintf("The study's own warm-up of %d is enough for the cells that settle.", longest.cell.Warmup))
	}
	if others := len(all) - statuses[statusSettled]; others > 0 {
		answer = append(answer, fmt.Sprintf("%d of %d cells did not settle, and had no say.", others, len(all)))
	}
	return answer
}

func warmupDigest(s *study.Study, longest rowList[settling]) report.Table {
	t := report.Table{
		Title: "MSER's cut, the longest first", Rows: min(len(longest), mostWarmupRows), Use: report.Display,
		Columns: append(levelsColumn(s, func(row int) *study.Cell { return longest[row].cell }),
			longest.integer("cut (requests)", settling.cut), longest.text("status", settling.status),
			longest.number("e2e after the cut (s)", func(x settling) float64 { return x.mser.Mean }),
			longest.number("with no cut", func(x settling) float64 { return stats.Mean(x.Series) })),
	}
	if t.Rows < len(longest) {
		t.Caption = fmt.Sprintf("warmup.csv has all %d cells.", len(longest))
	}
	return t
}

func warmupTable(s *study.Study, all rowList[settling], chosen int) report.Table {
	columns := append(factorColumns(s, func(row int) *study.Cell { return all[row].cell }), settlingColumns(all)...)
	return report.Table{
		Name: "warmup", Title: "Warm-up of each cell", Rows: len(all),
		Caption: "cut is MSER's for the cell alone, and chosen the one for all cells, both in requests. The means are of end-to-end latency in the pilot runs.",
		Columns: append(columns,
			all.integer("chosen", func(x settling) int {
				if x.status() == statusNoPhase {
					return 0
				}
				return min(chosen, x.cell.Source.Requests()/2)
			}),
			all.text("warnings", func(x settling) string { return warningCodes(x.warnings()) })),
	}
}

func settlingColumns(all rowList[settling]) []report.Column {
	return []report.Column{
		all.integer("pilots", func(x settling) int { return x.Pilots }),
		all.integer("batch", func(x settling) int { return x.Batch }),
		all.integer("cut", settling.cut), all.text("status", settling.status),
		all.number("mean_after_cut", func(x settling) float64 { return x.mser.Mean }),
		all.number("mean_without_cut", func(x settling) float64 { return stats.Mean(x.Series) }),
	}
}

func welchTable(s *study.Study, all []settling) report.Table {
	type place struct{ cell, batch int32 }
	var rows rowList[place]
	for i, x := range all {
		for batch := range x.Series {
			rows = append(rows, place{int32(i), int32(batch)})
		}
	}
	column := func(name string, of func(settling) []float64) report.Column {
		return rows.number(name, func(p place) float64 {
			if values := of(all[p.cell]); int(p.batch) < len(values) {
				return values[p.batch]
			}
			return math.NaN()
		})
	}
	return report.Table{
		Name: "welch", Title: "Latency by batch", Rows: len(rows), Use: report.Bulk,
		Caption: "request is the first of the batch, and mser the statistic of a cut before it.",
		Columns: append(factorColumns(s, func(row int) *study.Cell { return all[rows[row].cell].cell }),
			rows.integer("request", func(p place) int { return int(p.batch) * all[p.cell].Batch }),
			column("e2e_mean", func(x settling) []float64 { return x.Series }),
			column("moving_average", func(x settling) []float64 { return x.smooth }),
			column("mser", func(x settling) []float64 { return x.mser.Curve })),
	}
}
