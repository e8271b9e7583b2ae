package experiments

import (
	"math"
	"slices"

	"harness/experiments/figures"
	"harness/sim"
	"harness/stats"
)

// requestFigures draws what the outcomes of any system show: its backlog over time and the spread of its latencies.
func requestFigures(run sim.Run, out *sim.Outcomes) []figures.Figure {
	const bins = 400
	from, to := out.Arrival[0], out.End
	if !(to > from) {
		return nil
	}
	time := make([]float64, bins)
	for i := range time {
		time[i] = from + (to-from)*(float64(i)+0.5)/bins
	}
	return []figures.Figure{{
		Name: "backlog", Title: "Requests in the system",
		Caption: "Averages over 400 equal stretches of the run, of the requests that finished.",
		Panels: []figures.Panel{{
			X: figures.Axis{Label: "time (s)"}, Y: figures.Axis{Label: "requests", FromZero: true},
			Series: []figures.Series{
				{Name: "started", Kind: figures.Stacked, X: time, Y: occupancy(out, out.Start, out.Finish, from, to, bins)},
				{Name: "waiting to start", Kind: figures.Stacked, X: time, Y: occupancy(out, out.Arrival, out.Start, from, to, bins)},
			},
		}},
	}, {
		Name: "latency", Title: "Distribution of latency",
		Caption: "The share of measured requests that took at most so long. A curve that starts above zero has requests that did not wait at all.",
		Panels: []figures.Panel{{
			X: figures.Axis{Label: "seconds", Log: true}, Y: figures.Axis{Label: "share of requests", FromZero: true},
			Series: []figures.Series{
				latencyCurve("wait", run, out, func(i int) float64 { return out.Start[i] - out.Arrival[i] }),
				latencyCurve("end to end", run, out, func(i int) float64 { return out.Finish[i] - out.Arrival[i] }),
			},
		}},
	}}
}

// occupancy returns, for each of equal bins of time, the mean number of finished requests between enter and leave.
func occupancy(out *sim.Outcomes, enter, leave []float64, from, to float64, bins int) []float64 {
	change := make([]float64, bins+2) // a step at x adds its remainder to its own bin, and all of itself to the later ones
	step := func(t, size float64) {
		x := min(max((t-from)/(to-from), 0), 1) * float64(bins)
		bin := int(x)
		change[bin] += size * (float64(bin+1) - x)
		change[bin+1] += size * (x - float64(bin))
	}
	for i, status := range out.Status {
		if status == sim.Finished {
			step(enter[i], 1)
			step(leave[i], -1)
		}
	}
	level := 0.0
	for i := range bins {
		level += change[i]
		change[i] = max(level, 0)
	}
	return change[:bins]
}

// latencyCurve returns the distribution function of a latency, from at most 100,000 evenly spaced measured requests.
func latencyCurve(name string, run sim.Run, out *sim.Outcomes, latency func(i int) float64) figures.Series {
	var sorted []float64
	for i, stride := run.Warmup, len(out.Status)/100_000+1; i < len(out.Status); i += stride {
		if out.Status[i] == sim.Finished && !math.IsNaN(latency(i)) {
			sorted = append(sorted, latency(i))
		}
	}
	slices.Sort(sorted)
	curve := figures.Series{Name: name, Kind: figures.Line}
	for p := range 501 {
		curve.X, curve.Y = append(curve.X, stats.Quantile(sorted, float64(p)/500)), append(curve.Y, float64(p)/500)
	}
	return curve
}
