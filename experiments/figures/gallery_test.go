package figures

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

func sample(n int, at func(i float64) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = at(float64(i))
	}
	return values
}

func times(values []float64, factor float64) []float64 {
	return sample(len(values), func(i float64) float64 { return values[int(i)] * factor })
}

// gallery holds figures of the kinds that experiments make, with invented numbers.
func gallery() []Figure {
	return []Figure{interaction(), heatMaps(), forest(), fits(), timeline(), bars(), sweep(), crowded()}
}

func interaction() Figure {
	f := Figure{Name: "interaction", Title: "Mean wait by policy, load and capacity", SharedY: true,
		Note: "Synthetic data: a stand-in for BurstGPT. Pass --trace FILE to use a real trace."}
	for c, capacity := range []string{"inf", "10"} {
		p := Panel{Title: "queue.capacity = " + capacity, X: Axis{Label: "workload.load", Categories: []string{"0.7", "1", "1.3"}}, Y: Axis{Label: "mean wait (s)", Log: true}}
		for k, policy := range []string{"fcfs", "sjf", "batching"} {
			y := sample(3, func(i float64) float64 { return 40 * math.Pow(3.5-2*float64(c), i) / float64(1+k+2*c) })
			p.Series = append(p.Series, Series{Name: policy, Kind: LinePoints, X: []float64{0, 1, 2}, Y: y, YLow: times(y, 0.7), YHigh: times(y, 1.3), Hollow: []bool{false, false, c == 0}})
		}
		f.Panels = append(f.Panels, p)
	}
	f.Panels[0].Series[0].YLow[2] = -5
	return f
}

func heatMaps() Figure {
	f := Figure{Name: "heat", Title: "Mean wait in every cell"}
	for c := range 2 {
		h := &Heat{Label: "mean wait (s)", Log: true}
		for k := range 3 {
			row := sample(4, func(i float64) float64 { return 12 * math.Pow(4-2*float64(c), i) / float64(1+k) })
			h.Values, h.Text = append(h.Values, row), append(h.Text, strings.Fields(strings.Trim(fmt.Sprintf("%.3g", row), "[]")))
		}
		h.Values[2][3], h.Text[2][3] = math.NaN(), "unstable"
		f.Panels = append(f.Panels, Panel{Title: fmt.Sprint("queue.servers = ", c+1), Heat: h,
			X: Axis{Label: "load ρ", Categories: []string{"0.5", "0.7", "1", "1.3"}}, Y: Axis{Label: "queue.policy", Categories: []string{"fcfs", "sjf", "batching"}}})
	}
	return f
}

func forest() Figure {
	p := Panel{X: Axis{Label: "difference in mean wait (s)"}, Marks: []Mark{{Vertical: true, Label: "no difference"}},
		Series: []Series{{Name: "significant", Kind: Points}, {Name: "not significant", Kind: Points, Muted: true}}}
	for i := range 18 {
		p.Y.Categories = append(p.Y.Categories, fmt.Sprintf("%s, load %.1f, capacity %s", []string{"fcfs − sjf", "fcfs − batching", "sjf − batching"}[i%3], 0.7+0.3*float64(i/3%3), []string{"inf", "10"}[i/9]))
		x, s := 90*math.Sin(float64(i))+40, &p.Series[0]
		if math.Abs(x) < 25 {
			s = &p.Series[1]
		}
		s.X, s.Y, s.XLow, s.XHigh = append(s.X, x), append(s.Y, float64(i)), append(s.XLow, x-25), append(s.XHigh, x+25)
		s.Labels = append(s.Labels, fmt.Sprintf("%.1f", x))
	}
	return Figure{Name: "forest", Title: "Paired differences with simultaneous 95% intervals", Panels: []Panel{p}}
}

func fits() Figure {
	const n = 50000
	random := rand.New(rand.NewPCG(1, 2))
	data := sample(n, func(float64) float64 { return math.Exp(1.5*random.NormFloat64() + 2) })
	slices.Sort(data)
	cdf, tail := sample(n, func(i float64) float64 { return (i + 1) / n }), sample(n, func(i float64) float64 { return 1 - (i+1)/n })
	quantiles := sample(n, func(i float64) float64 { return math.Exp(2 + 1.4*math.Sqrt2*math.Erfinv(2*(i+0.5)/n-1)) })
	edges := sample(31, func(i float64) float64 { return 2 * i })
	density := func(x float64) float64 { return math.Exp(-x/12) / 12 }
	floor := 1e-6
	return Figure{Name: "fits", Title: "Gaps between arrivals (λ = 0.0574 ± 0.002, CV² = 1.85)", Panels: []Panel{
		{Title: "Density", X: Axis{Label: "gap (s)"}, Y: Axis{Label: "density"}, Series: []Series{
			{Name: "observed", Kind: Histogram, XLow: edges[:30], XHigh: edges[1:], Y: sample(30, func(i float64) float64 { return density(2*i+1) * (0.8 + 0.4*random.Float64()) })},
			{Name: "exponential", Kind: Line, X: edges, Y: sample(31, func(i float64) float64 { return density(2 * i) })}}},
		{Title: "Tail", X: Axis{Label: "gap (s)", Log: true}, Y: Axis{Label: "P(gap > x)", Log: true, Min: &floor}, Series: []Series{
			{Name: "observed", Kind: Steps, X: data, Y: tail}, {Name: "lognormal", Kind: Line, Dashed: true, X: quantiles, Y: tail},
			{Name: "exponential", Kind: Line, X: data, Y: sample(n, func(i float64) float64 { return 12 * density(data[int(i)]) })}}},
		{Title: "Q-Q", X: Axis{Label: "fitted quantile (s)", Log: true}, Y: Axis{Label: "observed (s)", Log: true}, Series: []Series{
			{Name: "lognormal", Kind: Points, X: quantiles, Y: data}, {Kind: Line, Muted: true, X: []float64{0.01, 5000}, Y: []float64{0.01, 5000}}}},
		{Title: "Distribution", X: Axis{Label: "gap (s)", Log: true}, Y: Axis{Label: "share of gaps", FromZero: true}, Marks: []Mark{{At: 0.99, Label: "p99"}, {Vertical: true, At: 30, Label: "objective"}},
			Series: []Series{{Name: "observed", Kind: Steps, X: data, Y: cdf}}},
	}}
}

func timeline() Figure {
	const n = 20000
	random := rand.New(rand.NewPCG(3, 4))
	t := sample(n, func(i float64) float64 { return i * 0.18 })
	wave := func(size, period, noise float64) []float64 {
		return sample(n, func(i float64) float64 { return size * (1.1 + math.Sin(i/period) + noise*random.Float64()) })
	}
	f := Figure{Name: "timeline", Title: "One hour of a fleet", Columns: 1, SharedX: true}
	for i, label := range []string{"requests", "arrivals (1/s)", "replicas", "KV cache in use (share)", "time to first token, p99 (s)", "output_throughput (tokens/s)", "preemptions", "power (W)"} {
		p := Panel{X: Axis{Label: "time (s)"}, Y: Axis{Label: label, FromZero: true}, Series: []Series{{Kind: Line, X: t, Y: wave(math.Pow(7, float64(i-2)), 900, 0.3)}}}
		switch i {
		case 0:
			p.Series = []Series{{Name: "running", Kind: Stacked, X: t, Y: wave(40, 2000, 0.1)}, {Name: "waiting", Kind: Stacked, X: t, Y: wave(20, 700, 0.2)}}
		case 2:
			p.Series = []Series{{Name: "ready", Kind: Steps, X: []float64{0, 900, 2000, 3600}, Y: []float64{1, 3, 2, 2}}, {Name: "wanted", Kind: Steps, Dashed: true, X: []float64{0, 700, 1900, 3600}, Y: []float64{1, 3, 2, 2}}}
		case 4:
			p.Y.Log, p.Marks = true, []Mark{{At: 60, Label: "objective"}}
		case 6:
			p.Series[0].Y = make([]float64, n)
		}
		f.Panels = append(f.Panels, p)
	}
	return f
}

func bars() Figure {
	y := []float64{839, 147, 252}
	return Figure{Name: "bars", Title: "Bars both ways", Columns: 2, Panels: []Panel{
		{X: Axis{Categories: []string{"first come, first served", "shortest job first", "batching"}}, Y: Axis{Label: "wait (s)"}, Series: []Series{
			{Name: "published", Kind: Bars, Y: y, Labels: []string{"839", "147", "252"}},
			{Name: "simulated", Kind: Bars, Y: times(y, 0.9), YLow: times(y, 0.7), YHigh: times(y, 1.1), Hollow: []bool{true}}}},
		{Y: Axis{Categories: []string{"load", "policy", "load:policy", "capacity"}}, X: Axis{Label: "effect (s)"}, Series: []Series{
			{Kind: Bars, X: []float64{120, -80, 30, -4}, Labels: []string{"120", "−80", "30", "−4"}}}},
	}}
}

func sweep() Figure {
	rho := sample(10, func(i float64) float64 { return 0.5 + 0.05*i })
	wait := sample(10, func(i float64) float64 { return 20 + 6*i })
	return Figure{Name: "sweep", Title: "Waiting against utilisation", Panels: []Panel{{X: Axis{Label: "ρ = λ/μ"}, Y: Axis{Label: "W₀ (10⁻³ s)", Log: true}, Series: []Series{
		{Name: "simulated", Kind: Line, X: rho, Y: wait, YLow: times(wait, 0.9), YHigh: times(wait, 1.1)},
		{Name: "Pollaczek–Khinchine", Kind: Line, Dashed: true, X: rho, Y: times(wait, 1.04)}}}}}
}

func crowded() Figure {
	long := "a scheduler with a very long name that goes on and on, engine.long_prefill_token_threshold = 2048"
	p := Panel{Title: long, X: Axis{Label: long}, Y: Axis{Label: long}}
	for i := range 24 {
		p.X.Categories = append(p.X.Categories, fmt.Sprint("meta-llama/Llama-3.1-", i, "B"))
	}
	for k := range 12 {
		p.Series = append(p.Series, Series{Name: fmt.Sprint("tenant ", k), Kind: Line, Y: sample(24, func(i float64) float64 { return 1e6 * (float64(k) + math.Sqrt(i)) })})
	}
	p.Series[3].Name = long + " " + long
	return Figure{Name: "crowded", Title: long + " " + long, Note: long + " " + long, Panels: []Panel{p, {Title: "empty", Y: Axis{Log: true}}}, Columns: 2}
}
