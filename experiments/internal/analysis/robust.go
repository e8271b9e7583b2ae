package analysis

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"harness/stats"
)

// ties counts the replications in which two paired cells are equal.
func ties(x, y []float64) (count int) {
	for i := range x {
		if x[i] == y[i] {
			count++
		}
	}
	return count
}

// robust returns the joint interval of e, the difference of cells a and b, widened where a paired t interval is known
// to understate how large a difference may be. A bound that rules out 0 stays, so the two agree on what is clear.
func (r *Result) robust(e stats.Estimate, factor, a, b int, scale Scale) stats.Interval {
	interval := r.joint(e)
	if !r.layout.paired(factor) || e.N < 2 {
		return interval
	}
	sa, sb := &r.Cells[a], &r.Cells[b]
	x, y := matched(sa, sb, scale)
	t := critical(r.criticals, r.jointAlpha(), e.DF)
	var below, above float64
	if rare(ties(x, y), e.N) { // the few differences seen say little about the rest, so pairing gets no credit
		below = t * math.Hypot(sa.estimates[scale].SE, sb.estimates[scale].SE)
		above = below
	}
	skewness := stats.Skewness(floats.SubTo(make([]float64, len(x)), x, y))
	switch reach := e.SE * stats.SkewedCritical(t, skewness, e.N); {
	case skewness > 1:
		above = max(above, reach)
	case skewness < -1:
		below = max(below, reach)
	}
	if interval.Low <= 0 {
		interval.Low = min(interval.Low, e.Value-below)
	}
	if interval.High >= 0 {
		interval.High = max(interval.High, e.Value+above)
	}
	return interval
}

// gap is a - b on the leading scale, as people are shown it. Cells that are equal in every replication have none.
func (r *Result) gap(factor, a, b int) stats.Interval {
	e := r.difference(factor, a, b, r.Lead)
	if e.Value == 0 && e.SE == 0 {
		return r.joint(e)
	}
	return r.robust(e, factor, a, b, r.Lead)
}
