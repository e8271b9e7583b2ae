package queue

// A Policy is a discipline of your own: it chooses who is served next, and never interrupts a request.
// Pass it to [New] under the name by which studies select it. It must be safe for concurrent use.
type Policy interface {
	// NewLine returns an empty waiting line for one run.
	NewLine() Line
}

// A Line holds the waiting requests of one run. Every admitted request passes through it, even one that finds a
// server idle.
type Line interface {
	// Add takes in a request at its arrival.
	Add(r Request)
	// Next removes the request that a server, free at the moment now, should take, and returns its ID.
	// It is never called on an empty line.
	Next(now float64) int
}

// A Request is what a [Policy] may know of a request.
type Request struct {
	ID       int     // position in order of arrival, from 0
	Arrival  float64 // seconds
	Service  float64 // seconds that it will hold a server
	Output   int     // tokens
	Tenant   int     // index into the workload's tenants
	Priority int     // lower is more important
}

// Rank is a [Policy] that serves the waiting request of the lowest rank, and the earliest among equals.
type Rank func(r Request) float64

// NewLine implements [Policy].
func (rank Rank) NewLine() Line { return &rankedLine{rank: rank} }

type rankedLine struct {
	rank    Rank
	waiting heap
}

func (l *rankedLine) Add(r Request)    { l.waiting.push(entry{l.rank(r), r.ID}) }
func (l *rankedLine) Next(float64) int { return l.waiting.pop().id }

func byArrival(r Request) float64 { return r.Arrival }
func byService(r Request) float64 { return r.Service }
