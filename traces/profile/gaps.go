package profile

import "math"

// Gaps summarises the gaps between consecutive arrivals, ties included.
type Gaps struct {
	Count   int
	Mean    float64 // seconds; its inverse is the rate
	CV2     float64 // variance over the squared mean: 1 for Poisson arrivals on a fine clock
	Tied    float64 // the share that is 0
	Longest float64
	Lags    []Lag // lag 1 first; none for fewer than 10 gaps
}

// A Lag holds the autocorrelation of gaps that lie Lag requests apart. It is NaN if all gaps are equal.
type Lag struct {
	Lag int
	Raw float64
	Log float64 // of ln(1 + 10·gap/mean), where a few long silences cannot hide the dependence among the rest
}

// Chance returns the autocorrelation that independent gaps exceed about once in 700 traces.
func (g Gaps) Chance() float64 { return 3 / math.Sqrt(float64(g.Count)) }

// Dependent reports whether short gaps follow short ones enough to matter: the autocorrelation on the log scale at
// lag 1 is above 0.1 and above chance.
func (g Gaps) Dependent() bool { return len(g.Lags) > 0 && g.Lags[0].Log > max(0.1, g.Chance()) }

// MeasureGaps summarises ascending times, the last of which is later than the first.
func MeasureGaps(times []float64) Gaps {
	g := Gaps{Count: len(times) - 1}
	n := float64(g.Count)
	g.Mean = (times[g.Count] - times[0]) / n
	for _, lag := range []int{1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000} {
		if 10*lag <= g.Count {
			g.Lags = append(g.Lags, Lag{Lag: lag})
		}
	}
	onLogScale := func(gap float64) float64 { return math.Log(1 + 10*gap/g.Mean) }
	meanLog := 0.0
	for i := range g.Count {
		gap := times[i+1] - times[i]
		meanLog += onLogScale(gap)
		g.Longest = max(g.Longest, gap)
		if gap == 0 {
			g.Tied++
		}
	}
	meanLog, g.Tied = meanLog/n, g.Tied/n

	const ring = 1024 // more than the longest lag; its zeros stand for the gaps before the first
	var raw, log [ring]float64
	var rawSquares, logSquares float64
	for i := range g.Count {
		gap := times[i+1] - times[i]
		x, y := gap-g.Mean, onLogScale(gap)-meanLog
		raw[i%ring], log[i%ring] = x, y
		rawSquares, logSquares = rawSquares+x*x, logSquares+y*y
		for j := range g.Lags {
			l := &g.Lags[j]
			l.Raw += x * raw[(i-l.Lag)&(ring-1)]
			l.Log += y * log[(i-l.Lag)&(ring-1)]
		}
	}
	g.CV2 = rawSquares / (n - 1) / g.Mean / g.Mean
	if g.CV2 < 1e-12 { // equal gaps: what is left is the rounding of floats
		g.CV2, rawSquares, logSquares = 0, math.NaN(), math.NaN()
	}
	for j := range g.Lags {
		g.Lags[j].Raw /= rawSquares
		g.Lags[j].Log /= logSquares
	}
	return g
}
