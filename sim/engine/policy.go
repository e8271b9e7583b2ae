package engine

import (
	"math"

	"harness/sim"
	"harness/sim/internal/splitmix"
)

// A Policy orders the waiting queue: the request of the lowest rank is admitted first, and ties go to the earlier
// arrival. A request is ranked whenever it joins the queue, so again after a preemption. The victim of a preemption
// is the request admitted last, which guarantees progress whatever the ranks.
//
// Runs on many goroutines share one Policy, so Rank must depend on its argument alone.
type Policy interface {
	Rank(Candidate) float64
}

// PolicyFunc makes a [Policy] of a function.
type PolicyFunc func(Candidate) float64

// Rank calls f.
func (f PolicyFunc) Rank(c Candidate) float64 { return f(c) }

// A Candidate is a request that joins the waiting queue.
type Candidate struct {
	Request
	Predicted   float64 // its output tokens as a predictor with the engine's prediction_error sees them
	Generated   int     // output tokens that it had when it was preempted
	Preemptions int
}

const (
	policyFCFS     = "fcfs"
	policyPriority = "priority"
	policySJF      = "sjf"
)

// builtinPolicies returns the orders by name. First come, first served needs no ranks.
func builtinPolicies(sjfBy string) map[string]Policy {
	shortest := func(c Candidate) float64 { return float64(c.Input) }
	if sjfBy == "output" {
		shortest = func(c Candidate) float64 { return c.Predicted }
	}
	return map[string]Policy{
		policyFCFS:     nil,
		policyPriority: PolicyFunc(func(c Candidate) float64 { return float64(c.Priority) }),
		policySJF:      PolicyFunc(shortest),
	}
}

// A predictor guesses output lengths as output·exp(σz), with z standard normal. The draw is a hash of the request's
// id, so a request has the same error on every replica and in every cell that shares the streams.
type predictor struct {
	sigma     float64
	key, flip uint64
}

func newPredictor(sigma float64, streams sim.Streams) predictor {
	p := predictor{sigma: sigma}
	if sigma == 0 {
		return p
	}
	if streams.Mirrored {
		p.flip, streams.Mirrored = ^uint64(0), false
	}
	stream := streams.Open("prediction", "")
	p.key = splitmix.Next(math.Float64bits(stream.Uniform()))
	return p
}

func (p predictor) predict(q *Request) float64 {
	if p.sigma == 0 {
		return float64(q.Output)
	}
	u := (float64((splitmix.Next(p.key^splitmix.Next(uint64(q.ID)))^p.flip)>>12) + 0.5) / (1 << 52)
	return float64(q.Output) * math.Exp(p.sigma*math.Sqrt2*math.Erfinv(2*u-1))
}
