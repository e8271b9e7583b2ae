package theory

import (
	"math"

	"harness/sim/queue"
	"harness/sim/settings"
	"harness/sim/workload"
)

// A Prediction is what one formula says of a queue.
type Prediction struct {
	Name  string // of the formula: "M/M/1", "Pollaczek-Khinchine"
	Exact bool   // the queue and its workload meet all the formula's assumptions
	Means
}

// Predict returns what theory says of a queue under a workload, the most trustworthy first. It gives nothing for a
// closed loop, a rate that changes with time, an unknown rate or service law, or a queue with no steady state.
//
// When arrivals are not Poisson, the formula for Poisson arrivals is still given, as an approximation that can be far
// off. The last prediction for a queue that loses nothing is flow balance, which is exact under any discipline and
// has no waits.
func Predict(q *queue.Queue, facts workload.Facts) []Prediction {
	service, lossy := q.Service(facts), q.Capacity() != settings.Unlimited
	if load := q.Load(facts); !facts.Stationary || !(load > 0) || math.IsInf(load, 0) || load >= 1 && !lossy {
		return nil
	}
	var list []Prediction
	lambda, mu := facts.Rate, 1/service.Mean
	poisson, known := underPoisson(q, lambda, service)
	poisson.Exact = facts.Poisson && service.Independent
	if inOrder(q) && !lossy && (!known || !poisson.Exact) && !math.IsNaN(facts.GapCV2+service.CV2) {
		list = append(list, Prediction{Name: "Kingman", Means: Kingman(lambda, mu, facts.GapCV2, service.CV2, q.Servers())})
	}
	if known {
		list = append(list, poisson)
	}
	if !lossy {
		flow := lossless(lambda, service.Mean, q.Servers(), math.NaN())
		if q.MaxBatch() > 1 { // the time that a request holds a server depends on its batch
			nan := math.NaN()
			flow = Means{Wait: nan, E2E: nan, QueueLength: nan, InSystem: nan, Utilization: nan, Throughput: lambda}
		}
		list = append(list, Prediction{Name: "flow balance", Exact: true, Means: flow})
	}
	return list
}

// inOrder reports whether the queue serves one request at a time in order of arrival.
func inOrder(q *queue.Queue) bool {
	return q.Policy() == queue.FCFS || q.Policy() == queue.Batching && q.MaxBatch() == 1
}

// underPoisson returns the formula that is exact for Poisson arrivals and independent service times, if there is one.
func underPoisson(q *queue.Queue, lambda float64, service queue.Service) (Prediction, bool) {
	mu, servers, capacity := 1/service.Mean, q.Servers(), int(q.Capacity())
	lossy, hasLaw := q.Capacity() != settings.Unlimited, len(service.Values) > 0
	found := func(name string, means Means) (Prediction, bool) { return Prediction{Name: name, Means: means}, true }
	markov := func(name string) (Prediction, bool) {
		if lossy {
			return found(name, MMcK(lambda, mu, servers, servers+min(capacity, math.MaxInt-servers)))
		}
		return found(name, MMc(lambda, mu, servers))
	}
	switch {
	case capacity == 0: // nobody waits, so the discipline does not matter, and nor does the law of service
		return markov("Erlang loss")
	case q.Policy() == queue.PS:
		return markov("processor sharing")
	case inOrder(q) && service.Exponential:
		name := "M/M/c"
		if servers == 1 {
			name = "M/M/1"
		}
		if lossy {
			name += "/K"
		}
		return markov(name)
	case servers > 1:
	case inOrder(q) && !lossy && !math.IsNaN(service.CV2):
		return found("Pollaczek-Khinchine", PollaczekKhinchine(lambda, mu, service.CV2))
	case !hasLaw:
	case q.Policy() == queue.SJF && !lossy:
		return found("SJF (Phipps)", SJF(lambda, service))
	case q.Policy() == queue.SRPT && !lossy:
		return found("SRPT (Schrage-Miller)", SRPT(lambda, service))
	case capacity > chainCapacity || min(q.MaxBatch(), capacity) > chainBatch:
	case inOrder(q):
		return found("M/G/1/K", embeddedChain(lambda, service, 1, capacity))
	case q.Policy() == queue.Batching:
		return found("M/G/1/K in batches", embeddedChain(lambda, service, q.MaxBatch(), capacity))
	}
	return Prediction{}, false
}
