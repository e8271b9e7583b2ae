package stats

import "math"

// A Truncation is where [MSER] ends the warm-up of a series.
type Truncation struct {
	Cut       int     // observations to drop: a whole number of batches
	Mean      float64 // of the batches kept
	Statistic float64 // the minimum of Curve

	// Late says that the cut lies in the last tenth of the range searched. The series is then probably still drifting:
	// too short, or without a steady state.
	Late bool

	Curve []float64 // the statistic after dropping 0, 1, ... batches
}

// MSER applies the marginal standard error rule to the k means Y of consecutive batches; a leftover at the end is
// ignored. It drops the first d in 0..k/2 batches that minimise Σ(Y - their mean)² / (k-d)² over the rest.
// Give it the average of several replications: on a single run it biases the mean downwards.
// A series of fewer than two batches is not cut, and has no statistic.
func MSER(series []float64, batch int) Truncation {
	batch = max(batch, 1)
	k := len(series) / batch
	if k < 2 {
		return Truncation{Mean: Mean(series), Statistic: math.NaN()}
	}
	last := min(k/2, k-2) // one batch alone always has a statistic of 0
	best := Truncation{Mean: math.NaN(), Statistic: math.NaN(), Curve: make([]float64, last+1)}
	var mean, squares float64   // of the batches from d on, by Welford's update
	origin := series[k*batch-1] // measuring from it spares the digits that all values share
	for d := k - 1; d >= 0; d-- {
		var y float64
		for _, v := range series[d*batch : (d+1)*batch] {
			y += v - origin
		}
		y /= float64(batch)
		kept := float64(k - d)
		step := y - mean
		mean += step / kept
		squares += step * (y - mean)
		if d > last {
			continue
		}
		best.Curve[d] = squares / (kept * kept)
		if d == last || best.Curve[d] <= best.Statistic {
			best.Cut, best.Mean, best.Statistic = d*batch, origin+mean, best.Curve[d]
		}
	}
	if math.IsNaN(mean) {
		return Truncation{Mean: mean, Statistic: mean}
	}
	best.Late = best.Cut > 0 && 10*(best.Cut/batch) >= 9*last
	return best
}

// MovingAverage returns Welch's moving average: point i is the mean of the observations within min(i, window) of it.
// The result is shorter than the series by window, and empty if the series is no longer than that.
func MovingAverage(series []float64, window int) []float64 {
	window = max(window, 0)
	var smooth []float64
	var sum float64
	from, to := 0, 0 // sum covers series[from:to]
	for i := range len(series) - window {
		reach := min(i, window)
		for ; to <= i+reach; to++ {
			sum += series[to]
		}
		for ; from < i-reach; from++ {
			sum -= series[from]
		}
		smooth = append(smooth, sum/float64(to-from))
	}
	return smooth
}
