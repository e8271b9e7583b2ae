package engine

import "harness/sim/internal/splitmix"

const defaultPrefixTokens = 16

// blocksFor returns the blocks that hold that many tokens.
func (r *rules) blocksFor(tokens int) int {
	return int(uint32(tokens+r.blockSize-1) / uint32(r.blockSize))
}

// sharedBlocks returns the number of whole prompt blocks that a request's prefix ids cover.
func (r *rules) sharedBlocks(q *Request) int {
	if !r.caching || len(q.Prefix) == 0 {
		return 0
	}
	return min(len(q.Prefix)*prefixTokens(q), q.Input) / r.blockSize
}

func prefixTokens(q *Request) int {
	if q.PrefixTokens <= 0 {
		return defaultPrefixTokens
	}
	return q.PrefixTokens
}

// appendKeys appends the keys of a prompt's first n blocks. A key is the hash of all ids up to the block's last
// token, plus the block's number, so equal keys mean equal prefixes.
func (r *rules) appendKeys(keys []uint64, q *Request, n int) []uint64 {
	ids, size := q.Prefix, prefixTokens(q)
	hash, covered := uint64(size), 0
	for block := range n {
		for ; covered < (block+1)*r.blockSize; covered += size {
			hash, ids = splitmix.Next(splitmix.Next(hash)^ids[0]), ids[1:]
		}
		keys = append(keys, hash+uint64(block))
	}
	return keys
}

// key returns the key of a block. Past its shared blocks, only the request itself can ask for the same one.
func (s *sequence) key(block int) uint64 {
	if block < s.shared {
		return s.keys[block]
	}
	return splitmix.Next(^s.serial) + uint64(block)
}

// lookUp leaves in r.hit the cached leading blocks of a waiting request, and returns how many of them are in the
// free queue. The last token must be run, so it is never part of a hit.
func (r *Replica) lookUp(s *sequence) (inFreeQueue int) {
	r.hit = r.hit[:0]
	if s.shared == 0 && s.Preemptions == 0 {
		return 0
	}
	if len(s.keys) < s.shared {
		s.keys = r.appendKeys(s.keys, &s.Request, s.shared)
	}
	for i := range (s.known - 1) / r.blockSize {
		block, free := r.pool.Find(s.key(i))
		if block == 0 {
			break
		}
		r.hit = append(r.hit, block)
		if free {
			inFreeQueue++
		}
	}
	return inFreeQueue
}

// register gives keys to a request's first n blocks.
func (r *Replica) register(s *sequence, n int) {
	for i := len(s.held); i < n; i++ {
		s.held = append(s.held, r.pool.Register(s.key(i)))
	}
}

// release frees a request's blocks, last first.
func (r *Replica) release(s *sequence) {
	r.pool.Return(s.blocks - len(s.held))
	if len(s.held) > 0 {
		r.pool.Release(s.held)
	}
	s.blocks, s.held = 0, s.held[:0]
	r.refusal.lasts = false
}

// CachedTokens returns how much of a prompt the replica would find in its prefix cache now. It changes nothing.
func (r *Replica) CachedTokens(q Request) int {
	r.probe = r.appendKeys(r.probe[:0], &q, min(r.sharedBlocks(&q), (q.Input-1)/r.blockSize))
	for i, key := range r.probe {
		if block, _ := r.pool.Find(key); block == 0 {
			return i * r.blockSize
		}
	}
	return len(r.probe) * r.blockSize
}
