package experiments

import (
	"context"
	"fmt"
	"math"
	"slices"

	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
	"harness/stats"
)

const (
	crnReplications      = 40 // with 10, an interval shrinks by a fifth by chance alone a quarter of the time
	leastCRNReplications = 4
	mostCRNRows          = 500_000 // pairs × metrics
)

// The ways of drawing random numbers. The last two are used on top of common streams.
const (
	independentStreams = "independent"
	commonStreams      = "common"
	antitheticPairs    = "antithetic"
	controlVariates    = "control_variates"
)

// A reduction is what one method does to one estimate: the difference of two cells, or the mean of one.
type reduction struct {
	cellPair
	metric int
	method string

	estimate    stats.Interval // from as many runs as every other method has
	narrowing   float64        // 1 - its width over that of the baseline
	correlation float64        // of the two cells, a run and its mirror image, or a run and what its controls predict
	ratio       stats.Interval // the baseline's variance over its own, for equally many runs
	overhead    int            // runs of each cell that the method needs besides
	unsteady    bool
	warnings    []stats.Warning
}

// A cellPair is two cells that differ in one factor, or one cell when b is -1.
type cellPair struct{ factor, a, b int }

// baseline is the method that a method's gain is measured against.
func (x reduction) baseline() string {
	switch {
	case x.method == antitheticPairs || x.method == controlVariates:
		return commonStreams
	case x.method == commonStreams && x.b >= 0:
		return independentStreams
	}
	return ""
}

// CRN measures what common random numbers gain for each pair of cells, and what antithetic pairs and control variates
// add. It makes at least 40 replications, unless the study is a replay or [study.Options.Set] gives their number.
func CRN(ctx context.Context, s *study.Study, r *runner.Runner) (*report.Document, error) {
	own := max(s.Config.Replications.Count, s.Config.Replications.Min)
	plain, err := s.With("streams=common", "antithetic=false", "control_variates=false")
	if err != nil {
		return nil, err
	}
	d, err := prepare(ctx, plain, r)
	if err != nil {
		return nil, err
	}
	n, windowed := own, slices.ContainsFunc(d.cells, func(c *study.Cell) bool { return c.Source.Windows() > 0 })
	if !windowed && !changedByUser(s, "replications") {
		n = max(n, crnReplications)
	}
	switch {
	case d.every((*study.Cell).Repeats):
		return nil, s.Errorf("workload", "nothing in this study is random, so there is no variance to reduce; use random arrivals, such as arrivals: resample")
	case n < leastCRNReplications:
		return nil, s.Errorf("replications", "a ratio of variances needs at least %d, and better %d", leastCRNReplications, crnReplications)
	}
	plans, err := d.playPlans(ctx, r, n)
	if err != nil {
		return nil, err
	}
	rows, err := plans.reductions(n)
	if err != nil {
		return nil, err
	}
	doc := crnDocument(d, rows, own)
	doc.Title = fmt.Sprintf("%s: variance reduction, %s × %s", s.Config.Name, count(len(d.cells), "cell"), count(n, "replication"))
	d.describe(doc)
	doc.Notes = append(doc.Notes, plans.notes()...)
	lead := slices.DeleteFunc(slices.Clone(rows), func(x reduction) bool { return x.metric > 0 || x.b >= 0 || x.method != commonStreams })
	warnOfCells(doc, len(lead), func(i int) (string, []stats.Warning) { return d.cells[lead[i].a].Label, lead[i].warnings })
	if n < crnReplications {
		doc.Warnings = append(doc.Warnings, stats.Warning{
			Code: "few-replications", Detail: fmt.Sprintf("%d replications say little about a variance, so widths differ much by chance", n),
			Remedy: fmt.Sprintf("read the interval of each ratio, and use at least %d", crnReplications),
		})
	}
	return doc, nil
}

// streamPlans holds the runs of a design under each method, by cell. Those of a method that does not apply are nil.
type streamPlans struct {
	*design
	pairs                         []cellPair
	common, independent, mirrored []runner.Sample
	slopes                        []slopes
}

// playPlans makes n replications under each method. The design has common streams and neither option.
func (d *design) playPlans(ctx context.Context, r *runner.Runner, n int) (*streamPlans, error) {
	p := &streamPlans{design: d}
	var err error
	if p.pairs, err = d.cellPairs(); err != nil {
		return nil, err
	}
	changed := func(change func(*study.Cell)) (cells []*study.Cell) {
		for _, c := range d.cells {
			twin, config := *c, *c.Config
			twin.Config = &config
			change(&twin)
			cells = append(cells, &twin)
		}
		return cells
	}
	controlled := *d
	if d.every(hasKnownMeans) {
		controlled.cells = changed(func(c *study.Cell) { c.Config.ControlVariates = true })
		if controlled.study, err = d.study.With("control_variates=true"); err != nil {
			return nil, err
		}
		if p.slopes, err = controlled.controlSlopes(ctx, r); err != nil {
			return nil, err
		}
	}
	if p.common, err = r.RunStep(ctx, "1/3 common streams", controlled.cells, d.metrics, 0, n); err != nil {
		return nil, err
	}
	if !d.every(func(c *study.Cell) bool { return c.Source.Windows() == 0 }) {
		return p, nil
	}
	if len(p.pairs) > 0 {
		apart := changed(func(c *study.Cell) { c.Group = "independent " + c.Label })
		if p.independent, err = r.RunStep(ctx, "2/3 independent streams", apart, d.metrics, 0, n); err != nil {
			return nil, err
		}
	}
	p.mirrored, err = r.RunStep(ctx, "3/3 antithetic pairs", changed(func(c *study.Cell) { c.Config.Antithetic = true }), d.metrics, 0, 2*n)
	return p, err
}

// cellPairs lists every two cells that differ in one factor, by factor.
func (d *design) cellPairs() (pairs []cellPair, err error) {
	index := map[string]int{}
	for i, c := range d.cells {
		index[fmt.Sprint(c.Levels)] = i
	}
	for f, factor := range d.study.Factors {
		for a, c := range d.cells {
			levels := slices.Clone(c.Levels)
			for levels[f]++; levels[f] < len(factor.Levels); levels[f]++ {
				if b, ok := index[fmt.Sprint(levels)]; ok {
					pairs = append(pairs, cellPair{f, a, b})
				}
			}
			if len(pairs)*len(d.metrics) > mostCRNRows {
				return nil, d.study.Errorf("factors", "pairs of cells × metrics are more than %d; use fewer levels, or list fewer metrics", mostCRNRows)
			}
		}
	}
	return pairs, nil
}

// reductions compares the methods on their first n replications: for each metric the pairs, and then the cells.
func (p *streamPlans) reductions(n int) (rows []reduction, err error) {
	targets := slices.Clone(p.pairs)
	for i := range p.cells {
		targets = append(targets, cellPair{a: i, b: -1})
	}
	for m := range p.metrics {
		means := make([]cellMean, len(p.cells))
		for i := range means {
			if means[i], err = p.cellMean(i, p.common[i], nil, m); err != nil {
				return nil, err
			}
		}
		for _, target := range targets {
			x := reduction{cellPair: target, metric: m, unsteady: means[target.a].unsteady, warnings: means[target.a].warnings}
			if target.b >= 0 {
				x.unsteady, x.warnings = x.unsteady || means[target.b].unsteady, slices.Concat(x.warnings, means[target.b].warnings)
			}
			rows = append(rows, p.compare(x, n)...)
		}
	}
	return rows, nil
}

// compare returns a copy of x for each method.
func (p *streamPlans) compare(x reduction, n int) (rows []reduction) {
	alpha, nan := p.study.Config.Alpha, math.NaN()
	add := func(method string, estimate stats.Interval, baselineWidth, correlation float64, ratio stats.Interval) {
		x.method, x.estimate, x.narrowing, x.correlation, x.ratio = method, estimate, 1-estimate.HalfWidth()/baselineWidth, correlation, ratio
		rows = append(rows, x)
	}
	// target gives the estimate's value in each replication.
	target := func(values func(cell int) []float64) []float64 {
		if x.b < 0 {
			return values(x.a)
		}
		return weightedSum(values(x.a), values(x.b), 1, -1)
	}
	plain := func(cell int) []float64 { return p.common[cell].Values[x.metric][:n] }
	y := target(plain)
	common := stats.MeanInterval(y, alpha)
	if x.b < 0 {
		add(commonStreams, common, nan, nan, withoutBounds(nan))
	} else {
		a, b, correlation := plain(x.a), plain(x.b), nan
		if p.independent != nil {
			a, b = p.independent[x.a].Values[x.metric][:n], p.independent[x.b].Values[x.metric][:n]
			correlation = stats.Correlation(a, b)
		}
		apart := stats.Welch(a, b).Interval(alpha)
		add(independentStreams, apart, nan, correlation, withoutBounds(nan))
		add(commonStreams, common, apart.HalfWidth(), stats.Correlation(plain(x.a), plain(x.b)), stats.VarianceRatio(plain(x.a), plain(x.b), alpha))
	}
	if p.mirrored != nil {
		both := target(func(cell int) []float64 { return p.mirrored[cell].Values[x.metric][:2*n] })
		first, second := make([]float64, n), make([]float64, n)
		for i := range n {
			first[i], second[i] = both[2*i], both[2*i+1]
		}
		// Two independent runs add up to a variance of Var first + Var second, and a mirrored pair to Var(first + second).
		ratio := stats.VarianceRatio(first, weightedSum(first, second, 0, -1), alpha)
		add(antitheticPairs, stats.MeanInterval(weightedSum(first, second, 0.5, 0.5)[:n/2], alpha), common.HalfWidth(), stats.Correlation(first, second), ratio)
	}
	if p.slopes != nil {
		corrected := target(func(cell int) []float64 {
			return observations(p.cells[cell], p.common[cell], p.slopes[cell], x.metric)[:n]
		})
		x.overhead = controlPilots
		add(controlVariates, stats.MeanInterval(corrected, alpha), common.HalfWidth(), stats.Correlation(y, weightedSum(y, corrected, 1, -1)), pairedVarianceRatio(y, corrected, alpha))
	}
	return rows
}

// weightedSum returns ka·a + kb·b.
func weightedSum(a, b []float64, ka, kb float64) []float64 {
	sum := make([]float64, len(a))
	for i := range sum {
		sum[i] = ka*a[i] + kb*b[i]
	}
	return sum
}

// pairedVarianceRatio estimates Var u / Var v. [stats.VarianceRatio] of (u+v)/2 and (u-v)/2 is (1 + Var u / Var v) / 2.
func pairedVarianceRatio(u, v []float64, alpha float64) stats.Interval {
	return mapInterval(stats.VarianceRatio(weightedSum(u, v, 0.5, 0.5), weightedSum(u, v, 0.5, -0.5), alpha), func(r float64) float64 { return 2*r - 1 })
}

func (p *streamPlans) notes() []string {
	notes := []string{"A variance ratio is how many times as many runs the baseline needs for the same precision. Common streams are measured against " +
		"independent ones; antithetic pairs and control variates are used on top of common streams, and measured against those. Each interval holds on its own."}
	if p.mirrored == nil {
		notes = append(notes, "A replay has no random numbers to mirror or to draw afresh. Its independent interval is Welch's on the same windows, as if they were not paired.")
	}
	if p.slopes == nil {
		return append(notes, "Control variates do not apply: they need a fixed number of requests with independent gaps and lengths.")
	}
	return append(notes, fmt.Sprintf("Control variates need %d further runs of each cell for their slopes. The replications saved allow for those; the ratio does not.", controlPilots))
}
