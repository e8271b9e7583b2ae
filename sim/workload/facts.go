package workload

import "math"

// Moments summarise arrivals and lengths. A value that is unknown, or that has no meaning, is NaN.
type Moments struct {
	Rate       float64 // requests per second: the inverse of the mean gap
	GapCV2     float64 // variance of the gaps over their squared mean
	InputMean  float64 // tokens
	OutputMean float64
	OutputCV2  float64
}

// Facts describe what a [Source] draws: load, rounding and clipping included. For a replay they describe the rows
// of all its windows. For a rate that varies, and for several tenants, they are averages over a run.
type Facts struct {
	Moments
	Data   Moments // of the trace itself, without load; NaN unless the workload takes from exactly one
	Output Masses  // the law of the output tokens

	Poisson     bool // arrivals are a Poisson process of constant rate
	Renewal     bool // gaps are independent and follow one law
	Independent bool // lengths are independent of each other and of the arrivals, and follow one law
	Stationary  bool // arrivals could go on for ever at the same mean rate
	Closed      bool // a limit on outstanding requests may hold arrivals back
	AtOnce      bool // every request is there at the start, so there is no rate
}

func (s *Source) findFacts() Facts {
	nan := math.NaN()
	facts := Facts{
		Data:    Moments{nan, nan, nan, nan, nan},
		Poisson: true, Independent: true, Stationary: true, AtOnce: true, Closed: s.concurrency > 0,
	}
	var values, weights []float64
	var sent float64
	used := map[string]bool{}
	for _, f := range s.flows {
		a, n := &f.arrivals, f.expected
		steady := len(s.flows) == 1 || a.pace.start == 0 && f.end() >= s.seconds
		// One or two pulses are bursts: a run then ends in a rising backlog, however light its mean load.
		steady = steady && n > 2*float64(a.pace.pulse)
		facts.Rate += a.rate
		facts.Poisson = facts.Poisson && a.poisson && steady
		facts.Stationary = facts.Stationary && a.stationary && steady
		facts.AtOnce = facts.AtOnce && a.atOnce()
		facts.Independent = facts.Independent && (f.lengths.rows != "replay" || f.lengths.output.law != nil)
		if f.usesTrace() {
			used[f.trace.digest], facts.Data = true, f.trace.data
		}

		sent += n
		input, _ := f.masses(f.lengths.input).Moments()
		facts.InputMean += n * input
		if facts.Output = f.masses(f.lengths.output); len(s.flows) > 1 {
			for i, p := range facts.Output.Probabilities {
				values, weights = append(values, facts.Output.Values[i]), append(weights, n*p)
			}
		}
	}
	if len(used) > 1 {
		facts.Data = Moments{nan, nan, nan, nan, nan}
	}
	facts.InputMean /= sent

	only := &s.flows[0].arrivals
	if len(s.flows) == 1 {
		facts.GapCV2, facts.Renewal = only.gapCV2, only.renewal
		if only.pace.schedule != nil {
			facts.Rate = sent / (s.seconds - only.pace.start)
		}
	} else {
		facts.Output = newMasses(values, weights)
		facts.Renewal, facts.Independent, facts.GapCV2 = facts.Poisson, facts.Independent && facts.Poisson, nan
		if facts.Poisson {
			facts.GapCV2 = 1
		}
		if !facts.Stationary {
			facts.Rate = sent / s.seconds
		}
		if facts.AtOnce || s.seconds == 0 {
			facts.Rate = nan
		}
	}
	facts.OutputMean, facts.OutputCV2 = facts.Output.Moments()
	if facts.Closed {
		facts.Poisson, facts.Renewal = false, false
	}
	return facts
}
