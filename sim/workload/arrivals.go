package workload

import (
	"cmp"
	"fmt"
	"math"

	"harness/fit"
	"harness/sim/settings"
)

// arrivals is a resolved arrival process.
type arrivals struct {
	process string
	clock   clock  // nil for a replay
	key     string // equal keys give equal epochs
	pace    pace

	rate, gapCV2                 float64 // load included; NaN if they have no one value
	poisson, renewal, stationary bool
	random, fromTrace            bool
}

func (a *arrivals) keepsRows() bool { return a.process == "replay" || a.process == "resample" }
func (a *arrivals) atOnce() bool    { return math.IsInf(a.pace.speed, 1) && a.pace.pulse == 0 }

// process returns the process that the keys imply when they name none, or "" if that is left to the trace.
func (a Arrivals) process() string {
	switch {
	case a.Process != "":
		return a.Process
	case a.Stages != nil:
		return "stages"
	case a.PulseRequests != 0:
		return "pulses"
	case a.Gaps != nil:
		return "renewal"
	case a.Burstiness != 0:
		return "gamma"
	case a.Family != "" || a.Rescale != nil || a.DropZeroGaps:
		return "fitted"
	case a.Rate != 0:
		return "poisson"
	case a.Concurrency != 0:
		return "closed"
	}
	return ""
}

// check refuses keys that the process would ignore, and those that it lacks.
func (a Arrivals) check(t *trace) error {
	keys, known := map[string]string{
		"replay": "rate", "resample": "rate block_requests", "fitted": "rate family rescale drop_zero_gaps",
		"empirical": "rate drop_zero_gaps", "varying": "rate burstiness window_s", "poisson": "rate",
		"gamma": "rate burstiness", "constant": "rate", "renewal": "rate gaps", "stages": "stages repeat burstiness",
		"pulses": "rate burstiness pulse_requests pause_s", "at-once": "", "closed": "rate burstiness",
	}[a.Process]
	if !known {
		return settings.Unknown("process", "process", a.Process, enumOf[Arrivals]("Process"))
	}
	if err := onlyKeys(a, a.Process, "process", keys+" concurrency start_s"); err != nil {
		return err
	}
	switch {
	case a.Process == "closed" && a.Concurrency == 0:
		return settings.Errorf("concurrency", "closed needs the number of clients, as in {process: closed, concurrency: 64}")
	case a.Process == "pulses" && (a.Rate == 0 || a.PulseRequests == 0 || a.PauseS == 0):
		return settings.Errorf("", "pulses needs rate, pulse_requests and pause_s, as in {process: pulses, rate: 15, pulse_requests: 20, pause_s: 4}")
	case a.Process == "renewal" && a.Gaps == nil:
		return settings.Errorf("gaps", "renewal needs a law, such as {dist: lognormal, mean: 2, cv2: 4}")
	case a.Burstiness != 0 && !math.IsInf(a.Burstiness, 1) && !(a.Burstiness >= minShape && a.Burstiness <= maxShape):
		return settings.Errorf("burstiness", "must be from %g to %g, or inf for even spacing", minShape, maxShape)
	case math.IsInf(a.Rate, 1) && a.needsTimes():
		return settings.Errorf("rate", "cannot be inf for %s; use arrivals: at-once", a.Process)
	case !a.needsTimes():
		return nil
	}
	needs, remedy := a.Process+" needs a trace with arrival times", "give arrivals such as {process: poisson, rate: 1}"
	if a.takesRate() {
		needs, remedy = a.Process+" needs a rate, or a trace to take it from", "add rate: (requests per second)"
	}
	switch {
	case t == nil:
		return settings.Errorf("", "%s, and there is no trace; set trace, or %s", needs, remedy)
	case t.Arrival == nil:
		return settings.Errorf("", "%s, and this trace has lengths only; %s", needs, remedy)
	case t.span() == 0 && (a.Process != "replay" || a.Rate != 0):
		return settings.Errorf("", "%s, and all requests of this trace arrive at one moment; %s", needs, remedy)
	}
	return nil
}

// takesRate reports whether the rate is all that the process could take from a trace.
func (a Arrivals) takesRate() bool {
	return a.Process == "poisson" || a.Process == "gamma" || a.Process == "constant"
}

func (a Arrivals) needsTimes() bool {
	switch a.Process {
	case "replay", "resample", "fitted", "empirical", "varying":
		return true
	}
	return a.takesRate() && a.Rate == 0
}

// setArrivals resolves a process whose name is filled in.
func (f *flow) setArrivals(a Arrivals, load float64) error {
	if err := a.check(f.trace); err != nil {
		return err
	}
	r := &f.arrivals
	*r = arrivals{process: a.Process, fromTrace: a.needsTimes(), pace: pace{start: a.StartS}}
	// Each case leaves the rate at speed 1.
	var err error
	switch a.Process {
	case "replay":
		r.key, r.rate, r.gapCV2 = "replay", f.trace.data.Rate, f.trace.data.GapCV2
	case "resample":
		f.useBlocks(a.BlockRequests)
	case "fitted", "empirical", "renewal":
		err = f.useRenewal(a)
	case "stages", "varying":
		err = f.useSchedule(a)
	case "constant":
		f.useGamma(math.Inf(1))
	default:
		f.useGamma(a.Burstiness)
	}
	if err != nil {
		return err
	}

	rate := a.Rate
	switch {
	case a.Process == "at-once", a.Process == "closed" && rate == 0:
		rate = math.Inf(1)
		if load != 1 {
			f.warn("unused-load", "vary the concurrency or the requests instead", "load has no effect on %s arrivals, which have no rate", a.Process)
		}
	case a.takesRate() && rate == 0:
		rate = f.trace.data.Rate
	}
	r.pace.speed = load
	if rate != 0 {
		r.pace.speed *= rate / r.rate
	}
	r.rate *= r.pace.speed
	if r.rate < 1/maxSeconds || r.rate > maxSeconds && !math.IsInf(rate, 1) || math.IsInf(load, 1) {
		return settings.Errorf("rate", "comes to %g requests per second with the load, which cannot be simulated; check its unit", r.rate)
	}
	if r.atOnce() {
		f.useGamma(math.Inf(1))
		r.rate, r.gapCV2, r.renewal, r.stationary = math.NaN(), math.NaN(), false, false
	}
	if a.Process == "pulses" {
		r.addPauses(a.PulseRequests, a.PauseS/load, 1/cmp.Or(a.Burstiness, 1))
	}
	if r.fromTrace && r.renewal && r.random {
		f.warnOfLostBursts()
	}
	return nil
}

func (r *arrivals) useGaps(gaps *Sampler) {
	r.clock, r.key = renewalClock{gaps}, gaps.key
	r.rate, r.gapCV2 = 1/gaps.mean, gaps.cv2
	r.poisson, r.renewal, r.stationary, r.random = gaps.exponential, true, true, len(gaps.masses.Values) != 1
}

// useGamma sets gamma gaps of mean 1, whose CV² is 1/burstiness.
func (f *flow) useGamma(burstiness float64) {
	switch r := &f.arrivals; {
	case math.IsInf(burstiness, 1):
		r.clock, r.key, r.rate, r.gapCV2 = evenClock{}, "even", 1, 0
		r.poisson, r.renewal, r.stationary, r.random = false, true, true, false
	case burstiness == 0 || burstiness == 1:
		r.useGaps(f.gapsFrom(fit.Exponential{Scale: 1}))
	default:
		r.useGaps(f.gapsFrom(fit.Gamma{Shape: burstiness, Scale: 1 / burstiness}))
		r.rate = 1
	}
}

func (f *flow) useRenewal(a Arrivals) (err error) {
	var gaps *Sampler
	switch a.Process {
	case "fitted":
		gaps, err = f.fittedGaps(a)
	case "empirical":
		gaps = f.empiricalGaps(a.DropZeroGaps)
	default:
		gaps, err = a.Gaps.Sampler()
		err = settings.Under("gaps", err)
	}
	if err == nil {
		f.arrivals.useGaps(gaps)
	}
	return err
}

func (f *flow) useBlocks(block int) {
	r, t := &f.arrivals, f.trace
	block = cmp.Or(block, min(max(t.Len()/10, 1), 2000))
	r.clock, r.key = blockClock{t.Arrival, 1 / t.data.Rate, block}, fmt.Sprint("blocks of ", block, " ", t.digest)
	// The gap that closes the circle is the mean, so it adds to the count and not to the squares.
	r.rate, r.gapCV2 = t.data.Rate, t.data.GapCV2*float64(t.Len()-1)/float64(t.Len())
	r.stationary, r.random = true, true
	f.note("Arrivals are resampled from the trace in blocks of %d consecutive requests.", block)
}

func (f *flow) useSchedule(a Arrivals) (err error) {
	f.useGamma(a.Burstiness)
	r := &f.arrivals
	if a.Process == "stages" {
		r.pace.schedule, err = stagedSchedule(a.Stages, a.Repeat)
	} else {
		r.pace.schedule, err = remember(f.cache, fmt.Sprint("rates ", a.WindowS, f.trace.digest), func() (*schedule, error) {
			return fittedSchedule(f.trace.Arrival, a.WindowS)
		})
	}
	if err != nil {
		return err
	}
	s := r.pace.schedule
	if a.Process == "varying" {
		f.note("The arrival rate follows the trace's, in %d windows of %.4g s.", len(s.stages), s.stages[0].seconds)
	}
	r.rate, r.gapCV2 = s.count/s.seconds, math.NaN()
	r.poisson, r.renewal, r.stationary = false, false, false
	return nil
}

// addPauses lengthens every gap that follows a whole pulse. The gaps within have the given CV².
func (r *arrivals) addPauses(pulse int, pause, cv2 float64) {
	r.pace.pulse, r.pace.pause = pulse, pause
	within, share := 1/r.pace.speed, 1/float64(pulse)
	mean := within + share*pause
	r.rate, r.gapCV2 = 1/mean, (cv2*within*within+pause*pause*share*(1-share))/(mean*mean)
	r.poisson, r.renewal, r.stationary = false, false, true
}
