package theory

import (
	"math"

	"harness/sim/queue"
)

// The largest queue that embeddedChain solves. Beyond them it would be slow, and exp(-λx) would underflow where it matters.
const (
	chainCapacity = 500
	chainBatch    = 64
)

// embeddedChain solves one server with Poisson arrivals, room for 1 ≤ capacity requests to wait, and static batches of
// the oldest; with batches of 1 it is M/G/1/K. The number waiting when a service ends is a Markov chain. From n, the
// next batch has k = max(1, min(n, batch)) requests and lasts for the longest of k service times. Long-run means are
// ratios of expectations per step of that chain.
func embeddedChain(lambda float64, service queue.Service, batch, capacity int) Means {
	batch = min(batch, capacity)
	exceeds := arrivalsDuring(lambda, service, batch, capacity)
	durations := make([]float64, batch+1)
	for k := 1; k <= batch; k++ {
		durations[k] = service.MeanOfLongest(k)
	}
	step := func(n int) (size, left int) { return max(1, min(n, batch)), max(0, n-batch) }

	moves := make([][]float64, capacity+1)
	for n := range moves {
		size, left := step(n)
		moves[n] = make([]float64, capacity+1)
		atLeast := 1.0
		for j, more := range exceeds[size][:capacity-left] {
			moves[n][left+j], atLeast = atLeast-more, more
		}
		moves[n][capacity] = atLeast
	}
	share := stationary(moves, batch)

	var served, busy, full, waitingArea, servingArea float64
	for n, p := range share {
		size, left := step(n)
		// A service spends P(more than j arrive)/λ with exactly j arrived, and the rest of its time with no room.
		rest := durations[size]
		for j, more := range exceeds[size][:capacity-left] {
			waitingArea += p * float64(left+j) * more / lambda
			rest -= more / lambda
		}
		full += p * max(0, rest)
		served, busy = served+p*float64(size), busy+p*durations[size]
		servingArea += p * float64(size) * durations[size]
	}
	waitingArea += float64(capacity) * full
	cycle := busy + share[0]/lambda
	return Means{
		Wait: waitingArea / served, E2E: (waitingArea + servingArea) / served,
		QueueLength: waitingArea / cycle, InSystem: (waitingArea + servingArea) / cycle,
		Utilization: busy / cycle, Throughput: served / cycle, DropRate: full / cycle,
	}
}

// arrivalsDuring returns P(more than j arrive during a batch of k), indexed [k][j] for k ≤ batch and j < counts.
func arrivalsDuring(lambda float64, service queue.Service, batch, counts int) [][]float64 {
	exceeds := make([][]float64, batch+1)
	for k := range exceeds {
		exceeds[k] = make([]float64, counts)
	}
	tail, below := make([]float64, counts), 0.0
	for i, x := range service.Values {
		used, mass, more := 0, math.Exp(-lambda*x), -math.Expm1(-lambda*x)
		for ; used < counts && more > 1e-14; used++ {
			tail[used] = more
			mass *= lambda * x / float64(used+1)
			more -= mass
		}
		// The longest of k is x with probability F(x)^k - F(<x)^k = p·Σ F(x)^a F(<x)^(k-1-a).
		p := service.Probabilities[i]
		weight, power := 0.0, 1.0
		for k := 1; k <= batch; k++ {
			weight, power = weight*(below+p)+p*power, power*below
			for j, t := range tail[:used] {
				exceeds[k][j] += weight * t
			}
		}
		below += p
	}
	return exceeds
}

// stationary returns the stationary law of a chain that falls by at most drop states in a move, and overwrites moves.
// It is the elimination of Grassmann, Taksar and Heyman, which never subtracts.
func stationary(moves [][]float64, drop int) []float64 {
	const tiny = 1e-100 // keeps a state that is all but never left from dividing by zero
	for n := len(moves) - 1; n > 0; n-- {
		lowest, down := max(0, n-drop), tiny
		for _, p := range moves[n][lowest:n] {
			down += p
		}
		for _, row := range moves[:n] {
			row[n] /= down
			for j := lowest; j < n; j++ {
				row[j] += row[n] * moves[n][j]
			}
		}
	}
	share := make([]float64, len(moves))
	share[0] = 1
	for n := 1; n < len(moves); n++ {
		for i := range n {
			share[n] += share[i] * moves[i][n]
		}
		total := 1 + share[n]
		for i := range n + 1 {
			share[i] /= total
		}
	}
	return share
}
