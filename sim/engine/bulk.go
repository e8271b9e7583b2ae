package engine

// composeBulk forms a candidate batch of the running requests and then of waiting prompts, with no regard for memory,
// and evicts decodes from the tail until all of it fits. Once the cap is reached, prompts that do not fit stay in the
// queue. The cap never stops an eviction that a running request needs in order to go on. A request is safe
// from bulk eviction until it has emitted a token, or two could evict each other for ever.
func (r *Replica) composeBulk() {
	if r.waiting.len() == 0 || r.running.len >= r.maxSeqs || r.maxEvictions == 0 {
		r.composeV1()
		return
	}
	r.disband()
	budget, demand := r.budget, 0
	for _, s := range r.active {
		s.grant = r.chunk(s.owed(), budget, s.decoding())
		budget, demand = budget-s.grant, demand+r.lacks(s, s.grant)
	}
	prompts, tokens, blocks := r.candidatePrompts(budget)
	demand += blocks
	for i := len(r.active) - 1; i >= 0 && demand > r.pool.Free() && len(r.victims) < r.maxEvictions; i-- {
		if s := r.active[i]; s.emitted {
			demand -= r.lacks(s, s.grant)
			r.preempt(s)
		}
	}
	r.serveRunning()
	r.budget = min(r.budget, tokens)
	r.admitWaiting(prompts)
	r.refusal.lasts = false // the next pass may evict for the head
}

// candidatePrompts measures the waiting requests that the budget and the free slots would let in.
func (r *Replica) candidatePrompts(budget int) (prompts, tokens, blocks int) {
	r.order = r.order[:0]
	for tokens < budget && r.waiting.len() > 0 && r.running.len+len(r.order) < r.maxSeqs {
		s := r.waiting.head()
		inFreeQueue := r.lookUp(s)
		grant := r.chunk(s.known-len(r.hit)*r.blockSize, budget-tokens, false)
		tokens, blocks = tokens+grant, blocks+r.blocksFor(grant)+inFreeQueue
		r.waiting.remove(s)
		r.order = append(r.order, s)
	}
	for i := len(r.order) - 1; i >= 0; i-- {
		r.enqueue(r.order[i], true)
	}
	return len(r.order), tokens, blocks
}
