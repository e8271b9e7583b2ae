package experiments

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"harness/experiments/internal/analysis"
	"harness/experiments/report"
	"harness/stats"
)

// mostSaturated is how many overloaded cells the answer spells out.
const mostSaturated = 8

// describeSaturation gives the lead metric of the cells with no steady state, if it describes the server at work and
// not its queue. Such a study is about overload, and would otherwise have no answer.
func (d *design) describeSaturation(doc *report.Document, data analysis.Dataset) {
	lead := d.metrics[0]
	family, _, _ := strings.Cut(lead.Name, "_")
	if !slices.Contains([]string{"throughput", "output", "running", "kv", "tpot", "itl"}, family) {
		return
	}
	var values []string
	for _, cell := range data.Cells {
		if mean := stats.Mean(cell.Values[0]); cell.Unsteady && !math.IsNaN(mean) {
			var levels []string
			for f, level := range cell.Levels {
				levels = append(levels, data.Factors[f].Levels[level])
			}
			values = append(values, fmt.Sprintf("%s (%s)", withUnit(mean, lead.Unit), strings.Join(levels, ", ")))
		}
	}
	if len(values) > 1 && len(values) <= mostSaturated {
		doc.Answer = append(doc.Answer, fmt.Sprintf("Under that overload, over runs of this length, the %s was %s.", lead.Label, strings.Join(values, ", ")))
	}
}
