package theory

import "math"

// MM1 is the M/M/1 queue with arrival rate λ and service rate μ: Wq = ρ/(μ-λ).
func MM1(lambda, mu float64) Means { return MMc(lambda, mu, 1) }

// MMc is the M/M/c queue: Wq = C/(cμ-λ), where C is Erlang's probability of having to wait.
func MMc(lambda, mu float64, servers int) Means {
	c := float64(servers)
	blocked, rho := erlangB(lambda/mu, servers), lambda/mu/c
	return lossless(lambda, 1/mu, servers, blocked/(1-rho*(1-blocked))/(c*mu-lambda))
}

// MM1K is the M/M/1/K queue, where k ≥ 1 counts the request in service. It is steady at any load.
func MM1K(lambda, mu float64, k int) Means { return MMcK(lambda, mu, 1, k) }

// MMcK is the M/M/c/K queue, where k ≥ servers counts the requests in service. It is steady at any load.
func MMcK(lambda, mu float64, servers, k int) Means {
	// Given that all servers are busy, the number waiting is geometric with ratio ρ, cut off at k-c.
	rho, blocked := lambda/mu/float64(servers), erlangB(lambda/mu, servers)
	none, full, waiting := cutGeometric(rho, float64(k-servers))
	allBusy := blocked / (blocked + (1-blocked)*none)
	m := Means{DropRate: allBusy * full, QueueLength: allBusy * waiting}
	m.Throughput = lambda * (1 - m.DropRate)
	m.Utilization = m.Throughput / mu / float64(servers)
	m.Wait = m.QueueLength / m.Throughput
	m.E2E, m.InSystem = m.Wait+1/mu, m.QueueLength+m.Throughput/mu
	return m
}

// erlangB is the share of arrivals lost by servers with no room to wait, at an offered load λ/μ:
// B(0) = 1 and B(n) = aB(n-1)/(n + aB(n-1)).
func erlangB(offered float64, servers int) float64 {
	b := 1.0
	for n := 1; n <= servers && b > 0; n++ {
		b = offered * b / (float64(n) + offered*b)
	}
	return b
}

// cutGeometric gives P(0), P(top) and the mean of the law on 0..top with P(n) proportional to ratio^n.
func cutGeometric(ratio, top float64) (first, last, mean float64) {
	if ratio > 1 {
		last, first, mean = cutGeometric(1/ratio, top)
		return first, last, top - mean
	}
	decay, count := -math.Log(ratio), top+1
	if decay == 0 {
		return 1 / count, 1 / count, top / 2
	}
	first = math.Expm1(-decay) / math.Expm1(-decay*count)
	mean = 1/math.Expm1(decay) - count/math.Expm1(decay*count)
	if decay*count < 1e-3 || top == 0 { // the two terms cancel: take their series
		mean = top/2 - decay*(count*count-1)/12
	}
	return first, first * math.Exp(-decay*top), mean
}
