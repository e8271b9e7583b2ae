package profile

import (
	"math"

	"harness/traces"
)

// Windows says how the number of arrivals varies between windows of one width.
type Windows struct {
	Width float64 // seconds
	Count int     // whole consecutive windows from the first arrival
	// Dispersion is the variance of their arrivals over the mean: 1 for Poisson arrivals at any width.
	// It is NaN for fewer than 10 windows.
	Dispersion        float64
	Quietest, Busiest Window // wherever they start; the earliest of equals
}

// Compare returns +1 if the dispersion is more than factor times the expected one, -1 if it is less than 1/factor of
// it, and 0 if it is neither or chance could explain it. The cube root of the ratio is nearly normal, with a variance
// of 2 / 9(Count - 1); beyond chance means beyond 3.5 standard deviations.
func (w Windows) Compare(expected, factor float64) int {
	ratio := w.Dispersion / expected
	switch {
	case !(math.Abs(math.Cbrt(ratio)-1) > 3.5*math.Sqrt(2/(9*float64(w.Count-1)))):
		return 0
	case ratio > factor:
		return 1
	case ratio < 1/factor:
		return -1
	}
	return 0
}

// A Window holds the arrivals from its start, on the trace's clock, to just before its end.
type Window struct {
	From, To float64
	Requests int
}

// MeasureWindows summarises ascending times at the widths, from 0.1 s to a day, that fit the trace at least twice
// and suit a clock with the given tick (0 for an exact one).
func MeasureWindows(times []float64, tick float64) []Windows {
	var all []Windows
	span := times[len(times)-1] - times[0]
	for _, width := range []float64{0.1, 1, 10, 60, 600, 3600, 6 * 3600, 86400} {
		// Windows that hold unequal numbers of ticks would differ for that reason alone.
		ticks := width / tick
		if 2*width > span || width < 1 && span > 600 || ticks < 10 && (ticks < 0.5 || math.Abs(ticks-math.Round(ticks)) > 1e-6) {
			continue
		}
		w := Windows{Width: width, Count: period(span, width), Dispersion: math.NaN()}
		if w.Count >= 10 {
			w.Dispersion = dispersion(times, width, w.Count)
		}
		w.Quietest, w.Busiest = extremes(times, width)
		all = append(all, w)
	}
	return all
}

// ChangingRate looks for a width at which the counts vary over twice as much as independent gaps explain. It returns
// the first such, and the dispersion that was expected. With independent gaps the dispersion goes from 1 in short
// windows to the gaps' CV² in long ones.
func ChangingRate(times []float64, tick float64, g Gaps) (found Windows, expected float64, ok bool) {
	// A clock adds variance to the gaps and none to the counts: up to f·(1-f) ticks² at a mean gap of f ticks.
	f := min(g.Mean/tick, 0.5)
	expected = max(1, g.CV2-f*(1-f)*tick*tick/(g.Mean*g.Mean))
	for i, w := range MeasureWindows(times, tick) {
		if i == 0 && g.Tied > 0.5 && w.Dispersion > expected { // the gaps are hidden, and the shortest window shows their CV²
			expected = w.Dispersion
		}
		if w.Compare(expected, 2) > 0 {
			return w, expected, true
		}
	}
	return Windows{}, expected, false
}

// slack, as a share of a window, keeps a time such as 0.3 on the side of a boundary that its decimal value is on.
const slack = 1e-9

func period(elapsed, width float64) int { return int(min(elapsed/width+slack, 1<<53)) }

func dispersion(times []float64, width float64, windows int) float64 {
	var sum, squares float64
	current, count := 0, 0.0
	for _, at := range times {
		window := period(at-times[0], width)
		if window >= windows {
			break
		}
		if window != current {
			current, count = window, 0
		}
		squares += 2*count + 1
		count++
		sum++
	}
	mean := sum / float64(windows)
	return (squares - sum*mean) / float64(windows-1) / mean
}

// extremes slides a window along the trace. Some busiest one starts at an arrival, and some quietest one ends at one.
func extremes(times []float64, width float64) (quietest, busiest Window) {
	quietest.Requests = math.MaxInt
	ahead, behind := 0, 0
	for i, at := range times {
		if i > 0 && at == times[i-1] {
			continue
		}
		for ahead < len(times) && times[ahead]-at < width*(1-slack) {
			ahead++
		}
		for at-times[behind] > width*(1+slack) {
			behind++
		}
		if ahead-i > busiest.Requests {
			busiest = Window{at, at + width, ahead - i}
		}
		if at-width >= times[0] && i-behind < quietest.Requests {
			quietest = Window{at - width, at, i - behind}
		}
	}
	return quietest, busiest
}

// A Period is a stretch of the trace with its traffic, per second.
type Period struct {
	From, To                float64 // on the trace's clock
	Requests, Input, Output float64
}

// Rates cuts a trace whose arrivals span some time into at most 200 periods of a round length, fewer if it is short.
// The last period takes in what is left, up to one tick of the clock after the last arrival.
func Rates(t *traces.Table, tick float64) []Period {
	first := t.Arrival[0]
	span := t.Arrival[t.Len()-1] - first + tick
	width := roundWidth(span / float64(max(1, min(t.Len()/10, 200))))
	if tick > 0 {
		width = tick * math.Ceil(width/tick-slack)
	}
	periods := make([]Period, max(1, int(math.Round(span/width))))
	for row, at := range t.Arrival {
		p := &periods[min(period(at-first, width), len(periods)-1)]
		p.Requests++
		p.Input += float64(t.Input[row])
		p.Output += float64(t.Output[row])
	}
	for i := range periods {
		p := &periods[i]
		p.From, p.To = first+float64(i)*width, first+float64(i+1)*width
		if i == len(periods)-1 {
			p.To = first + span
		}
		length := p.To - p.From
		p.Requests, p.Input, p.Output = p.Requests/length, p.Input/length, p.Output/length
	}
	return periods
}

// roundWidth returns a round number of seconds, minutes, hours or days that is no shorter than least.
func roundWidth(least float64) float64 {
	if least < 1 {
		return math.Pow(10, math.Ceil(math.Log10(least)))
	}
	for _, width := range []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600} {
		if width >= least {
			return width
		}
	}
	return 86400 * math.Ceil(least/86400)
}
