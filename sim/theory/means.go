// Package theory gives the steady-state means of the queues for which they are known. Rates are per second and times
// are in seconds. Its functions expect positive rates and means.
package theory

import "math"

// Means are the long-run averages of a queue. One that a formula does not give is NaN; one that grows without bound
// is +Inf.
type Means struct {
	Wait        float64 // time in the system less the time in service, of admitted requests
	E2E         float64 // time in the system, of admitted requests
	QueueLength float64
	InSystem    float64
	Utilization float64
	Throughput  float64
	DropRate    float64
}

// Metrics lists the names of the simulator's metrics that [Means] can hold.
func Metrics() []string {
	return []string{"wait_mean", "e2e_mean", "queue_length", "in_system", "utilization", "throughput", "drop_rate"}
}

// Metric returns a mean by the name of the simulator's metric, or NaN for any other name.
func (m Means) Metric(name string) float64 {
	switch name {
	case "wait_mean":
		return m.Wait
	case "e2e_mean":
		return m.E2E
	case "queue_length":
		return m.QueueLength
	case "in_system":
		return m.InSystem
	case "utilization":
		return m.Utilization
	case "throughput":
		return m.Throughput
	case "drop_rate":
		return m.DropRate
	}
	return math.NaN()
}

// lossless completes a mean wait by Little's law, for a queue that admits everyone. From ρ = 1 on there is no steady
// state, whatever the wait.
func lossless(rate, service float64, servers int, wait float64) Means {
	rho := rate * service / float64(servers)
	if rho >= 1 {
		inf, nan := math.Inf(1), math.NaN()
		return Means{Wait: inf, E2E: inf, QueueLength: inf, InSystem: inf, Utilization: 1, Throughput: nan}
	}
	return Means{
		Wait: wait, E2E: wait + service, QueueLength: rate * wait, InSystem: rate * (wait + service),
		Utilization: rho, Throughput: rate,
	}
}
