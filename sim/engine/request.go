package engine

import (
	"harness/sim"
	"harness/sim/engine/internal/kvcache"
)

// A Request is what a replica is asked to serve.
type Request struct {
	ID            int     // the caller's name for it; it also picks the request's prediction error
	Arrival       float64 // seconds; when it reaches the replica
	Input, Output int     // tokens
	Tenant        int     // from 0
	Priority      int     // lower is more important

	// Prefix names the leading blocks of the prompt, each of PrefixTokens tokens (0 means 16).
	// The replica reads it until the request ends.
	Prefix       []uint64
	PrefixTokens int

	Warmup bool // served, but left out of the token gaps and the hit rate of a [Tally]
}

// RequestOf returns request i of a run, arriving when the workload says.
func RequestOf(run *sim.Run, i int) Request {
	var q Request
	q.read(run, i)
	return q
}

func (q *Request) read(run *sim.Run, i int) {
	w := run.Workload
	q.ID, q.Arrival, q.Input, q.Output = i, w.Arrival[i], int(w.Input[i]), int(w.Output[i])
	q.Prefix, q.PrefixTokens, q.Warmup = w.Prefixes.At(i), w.Prefixes.BlockTokens, i < run.Warmup
	if w.Tenant != nil {
		q.Tenant = int(w.Tenant[i])
	}
	if w.Priority != nil {
		q.Priority = int(w.Priority[i])
	}
}

// A Record is a request and what has become of it so far. Times are seconds, and NaN until the moment comes.
type Record struct {
	Request
	Queued     float64 // the first scheduling pass that saw it
	Start      float64 // the pass that first admitted it
	FirstToken float64 // at the client, so with the delivery delay
	Finish     float64 // likewise; NaN unless it finished

	CachedTokens int        // prompt tokens found in the prefix cache when it was first admitted
	Preemptions  int        // times that it was evicted
	Status       sim.Status // 0 until it ends
}

// place says where a live request is.
type place uint8

const (
	nowhere  place = iota
	incoming       // submitted, and not yet seen by the scheduler
	waiting
	active   // running, and granted tokens one by one: in its prefill, or stalled
	cruising // running, and decoding in every step; its counts date from lastBatch
	closing  // running, with its last token in flight
)

// A sequence is the state of a live request.
type sequence struct {
	Record
	progress
	keys []uint64        // of its shared blocks; worked out when first needed
	held []kvcache.Block // its leading blocks that have an identity
}

type progress struct {
	prev, next *sequence // in the one list that its place implies
	heapIndex  int
	place      place
	emitted    bool   // a token, since its latest admission
	serial     uint64 // order of submission, from 1
	admission  uint64 // order in the running list

	known    int // prompt and output tokens, those in flight included
	computed int // tokens whose KV exists or is scheduled
	keyed    int // tokens that were known when their blocks were last allocated; blocks within them can be cached
	blocks   int // held
	shared   int // leading blocks that its prefix ids name
	grant    int // tokens in the batch being composed
	due      int // while cruising: its index in cruise.due

	lastBatch             int64 // the batch of its latest token
	firstToken, lastToken int64 // ticks
}

func (s *sequence) owed() int { return s.known - s.computed }

// decoding reports whether all that it lacks is the KV of its latest output token.
func (s *sequence) decoding() bool { return s.owed() == 1 && s.known > s.Input }
