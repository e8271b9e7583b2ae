package fit

import "math"

// Resolution returns the tick of the clock that gave the ascending times: the longest step, a whole multiple of a
// power of ten from 1 down to 1e-9, that divides every gap. It returns 0 if there is none that float64 can show.
// A log that is stamped in batches, at a period that wavers by 1% or less, has that period as its tick.
func Resolution(times []float64) float64 {
	if len(times) < 2 {
		return 0
	}
	tick := 0.0
	noise := 0x1p-51 * max(math.Abs(times[0]), math.Abs(times[len(times)-1]))
	for perUnit := 1.0; tick == 0 && perUnit <= 1e9 && noise*perUnit < 0.05; perUnit *= 10 {
		tick = float64(commonSteps(times, perUnit, max(noise*perUnit, 1e-4))) / perUnit
	}
	if period := batchPeriod(times); period > 2*tick {
		return period
	}
	return tick
}

// commonSteps returns the greatest common divisor of the gaps × perUnit, or 0 if one of them is not a whole number.
func commonSteps(times []float64, perUnit, tolerance float64) int64 {
	var divisor int64
	for i := 1; i < len(times); i++ {
		gap := (times[i] - times[i-1]) * perUnit
		whole := math.Round(gap)
		if !(math.Abs(gap-whole) <= tolerance) || whole < 0 || whole > 1<<53 {
			return 0
		}
		for k := int64(whole); divisor != 1 && k != 0; {
			divisor, k = k, divisor%k
		}
	}
	return divisor
}

// batchPeriod returns the period, to 4 digits, if a tenth of the times are tied and every other gap is a whole number
// of periods within 1% of one. Otherwise it returns 0.
func batchPeriod(times []float64) float64 {
	ties, shortest := 0, math.Inf(1)
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap > 0 {
			shortest = min(shortest, gap)
		} else {
			ties++
		}
	}
	if 10*ties < len(times) {
		return 0
	}
	var sum, singles float64
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap > 0 && gap < 1.02*shortest {
			sum, singles = sum+gap, singles+1
		}
	}
	if singles < 10 {
		return 0
	}
	digits := math.Pow(10, 3-math.Floor(math.Log10(sum/singles)))
	period := math.Round(sum/singles*digits) / digits
	for i := 1; i < len(times); i++ {
		if periods := (times[i] - times[i-1]) / period; !(math.Abs(periods-math.Round(periods)) <= 0.01) {
			return 0
		}
	}
	return period
}
