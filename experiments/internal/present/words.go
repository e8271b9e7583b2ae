package present

import (
	"fmt"
	"math"

	"harness/experiments/report"
	"harness/sim"
	"harness/stats"
)

// WithBounds gives an interval for people: "1.5 (1.2 to 1.9)".
func WithBounds(i stats.Interval, unit string) string {
	switch {
	case math.IsNaN(i.Mean):
		return ""
	case math.IsNaN(i.Low) || i.Low == i.High:
		return report.Format(i.Mean) + unit
	}
	return fmt.Sprintf("%s%s (%s to %s)", report.Format(i.Mean), unit, report.Format(i.Low), report.Format(i.High))
}

func LabelWithUnit(m sim.Metric) string {
	if m.Unit == "" {
		return m.Label
	}
	return m.Label + " (" + m.Unit + ")"
}

// Count returns "1 cell" or "18 cells".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func Percent(share float64) string { return report.Format(100*share) + "%" }

func WithUnit(x float64, unit string) string {
	if unit == "" {
		return report.Format(x)
	}
	return report.Format(x) + " " + unit
}
