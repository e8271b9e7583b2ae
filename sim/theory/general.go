package theory

import "harness/sim/queue"

// PollaczekKhinchine is the M/G/1 queue served in order of arrival: the wait of M/M/1 times (1+CV²)/2, where CV² is
// the squared coefficient of variation of the service time and 1/μ its mean.
func PollaczekKhinchine(lambda, mu, cv2 float64) Means { return Kingman(lambda, mu, 1, cv2, 1) }

// Kingman approximates the G/G/c queue served in order of arrival: the wait of M/M/c times the mean of the CV² of the
// gaps and of the service times. It assumes independent gaps, and is best near full load. For several servers it is
// known as the Allen–Cunneen formula.
func Kingman(lambda, mu, gapCV2, serviceCV2 float64, servers int) Means {
	return lossless(lambda, 1/mu, servers, MMc(lambda, mu, servers).Wait*(gapCV2+serviceCV2)/2)
}

// ProcessorSharing is the M/G/c queue whose servers are shared equally. Its means are those of M/M/c, whatever the
// law of the service times.
func ProcessorSharing(lambda, mu float64, servers int) Means { return MMc(lambda, mu, servers) }

// SJF is the M/G/1 queue that serves the shortest job first and never interrupts. With ρ(<x) and ρ(≤x) the loads of
// the jobs shorter, and no longer, than x, a job of length x waits
//
//	(λ E[S²]/2) / ((1-ρ(<x)) (1-ρ(≤x)))
//
// This is Cobham's formula, which tends to Phipps's as the lengths become continuous.
func SJF(lambda float64, service queue.Service) Means {
	var shorter, factor float64
	for i, x := range service.Values {
		p := service.Probabilities[i]
		noLonger := shorter + lambda*p*x
		factor += p / ((1 - shorter) * (1 - noLonger))
		shorter = noLonger
	}
	residual := lambda * service.Mean * service.Mean * (1 + service.CV2) / 2
	return lossless(lambda, service.Mean, 1, residual*factor)
}

// SRPT is the M/G/1 queue that always serves the job with the least time left. By Schrage and Miller's formula, with
// the loads of [SJF], a job of length x stays for
//
//	(λ E[min(S,x)²]/2) / ((1-ρ(<x)) (1-ρ(≤x))) + ∫₀ˣ dt/(1-ρ(<t))
func SRPT(lambda float64, service queue.Service) Means {
	longer := make([]float64, len(service.Values)+1) // P(S ≥ each value), summed from the tail to keep its digits
	for i := len(service.Values) - 1; i >= 0; i-- {
		longer[i] = longer[i+1] + service.Probabilities[i]
	}
	var shorter, squares, interrupted, previous, wait float64
	for i, x := range service.Values {
		p := service.Probabilities[i]
		noLonger := shorter + lambda*p*x
		interrupted += (x - previous) * shorter / (1 - shorter)
		wait += p * (lambda*(squares+longer[i]*x*x)/2/((1-shorter)*(1-noLonger)) + interrupted)
		shorter, squares, previous = noLonger, squares+p*x*x, x
	}
	return lossless(lambda, service.Mean, 1, wait)
}
