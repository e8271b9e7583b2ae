package fit

import "math"

// points are positive values in ascending order with their weights, and the sums that the likelihoods share.
type points struct {
	x, log, weight       []float64
	n                    float64
	mean, logMean        float64
	meanLog, varianceLog float64
}

func newPoints(x, weight []float64) *points {
	p := &points{x: x, weight: weight, log: make([]float64, len(x))}
	for i, v := range x {
		p.log[i] = math.Log(v)
		p.n += weight[i]
		p.mean += weight[i] * v
		p.meanLog += weight[i] * p.log[i]
	}
	p.mean /= p.n
	p.meanLog /= p.n
	p.logMean = math.Log(p.mean)
	for i, l := range p.log {
		p.varianceLog += weight[i] * (l - p.meanLog) * (l - p.meanLog) / p.n
	}
	return p
}

// merged returns a few hundred points that stand for p in a search: neighbours whose logarithms lie within 1/32 of
// a standard deviation become one point. The sums stay those of p, so only the Weibull and Lomax likelihoods change,
// and their maxima move by about 1e-4 of their value.
func (p *points) merged() *points {
	if len(p.x) <= 128 {
		return p
	}
	m := *p
	m.x, m.log, m.weight = nil, nil, nil
	width := min(math.Sqrt(p.varianceLog), 2) / 32
	for i := 0; i < len(p.x); {
		var weight, log float64
		first := i
		for ; i < len(p.x) && p.log[i] <= p.log[first]+width; i++ {
			weight += p.weight[i]
			log += p.weight[i] * p.log[i]
		}
		m.x = append(m.x, max(p.x[first], math.Exp(log/weight)))
		m.log = append(m.log, log/weight)
		m.weight = append(m.weight, weight)
	}
	return &m
}
