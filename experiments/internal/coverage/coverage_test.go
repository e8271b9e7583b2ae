package coverage

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"harness/experiments/report"
	"harness/experiments/runner"
	"harness/experiments/study"
)

var full = flag.Bool("full", false, "run the whole coverage study")

// size chooses between the quick version and the whole study.
func size(quick, whole int) int {
	if *full {
		return whole
	}
	return quick
}

// A rate counts how often something happened.
type rate struct{ times, of int }

func (r *rate) add(happened bool) {
	if r.of++; happened {
		r.times++
	}
}

func (r rate) share() float64 { return float64(r.times) / float64(r.of) }

func (r rate) String() string { return fmt.Sprintf("%5.1f%% of %d", 100*r.share(), r.of) }

// slack is 0 in the whole study. The quick one has too few repeats to tell a rate at its limit from one just past it,
// so it fails on a rate that is two standard errors past.
func (r rate) slack(limit float64) float64 {
	if *full {
		return 0
	}
	return 2 * math.Sqrt(limit*(1-limit)/float64(r.of))
}

func atLeast(t *testing.T, what string, r rate, limit float64) {
	t.Helper()
	judge(t, fmt.Sprintf("%v  %s (at least %.4g%%)", r, what, 100*limit), r.share() >= limit-r.slack(limit))
}

func atMost(t *testing.T, what string, r rate, limit float64) {
	t.Helper()
	judge(t, fmt.Sprintf("%v  %s (at most %.4g%%)", r, what, 100*limit), r.share() <= limit+r.slack(limit))
}

func judge(t *testing.T, line string, holds bool) {
	t.Helper()
	if holds {
		t.Log(line)
	} else {
		t.Error(line + " IS PAST ITS LIMIT")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string, set ...string) *study.Study {
	return must(study.Parse("study.yaml", []byte(text), study.Options{Set: set}))
}

// seeds runs a study under the seeds 1 to n.
func seeds(s *study.Study, n int, run func(*study.Study, *runner.Runner)) {
	r := runner.New(runner.Options{Jobs: 1})
	for seed := range n {
		run(must(s.With(fmt.Sprint("seed=", seed+1))), r)
	}
}

// column returns the numbers in a column of one of a document's tables.
func column(doc *report.Document, table, name string) (values []float64) {
	for _, section := range doc.Sections {
		if i := slices.IndexFunc(section.Tables, func(t report.Table) bool { return t.Name == table }); i >= 0 {
			found := section.Tables[i]
			c := found.Columns[slices.IndexFunc(found.Columns, func(c report.Column) bool { return c.Name == name })]
			for row := range found.Rows {
				if c.Number != nil {
					values = append(values, c.Number(row))
				} else {
					values = append(values, float64(c.Integer(row)))
				}
			}
		}
	}
	return values
}
