// Package kvcache is vLLM's paged KV cache with its least-recently-used prefix cache.
//
// Only a block that a lookup could find has an identity. All others are interchangeable, so they are counted, not
// stored, and taking or returning any number of them costs the same.
package kvcache

// A Block is a block with a key. Zero is no block.
type Block int32

type node struct {
	key            uint64
	ahead          int   // blocks without a key that stand directly before this one in the free queue
	refs           int32 // requests that hold it; at 0 it is in the free queue
	prev, next     Block // the free queue, a ring through node 0
	older, younger Block // the blocks with this key, a ring in order of registration
	chain          Block // the next key in the same bucket, or the next spare node
}

// A Pool is the blocks of one replica. Call Reset before use.
type Pool struct {
	free    int
	nodes   []node  // node 0 closes the free queue; its ahead counts the blocks behind the last keyed one
	buckets []Block // the oldest block of each key; a power of two long
	spare   Block
}

// Reset makes the pool one of n free blocks with nothing cached.
func (p *Pool) Reset(n int) {
	if len(p.nodes) > 1 {
		clear(p.buckets)
	}
	p.free, p.spare = n, 0
	p.nodes = append(p.nodes[:0], node{ahead: n})
}

// Free returns the number of blocks that no request holds, cached ones included.
func (p *Pool) Free() int { return p.free }

// Take removes n ≤ Free blocks from the head of the free queue and erases their keys.
func (p *Pool) Take(n int) {
	if p.free -= n; len(p.nodes) == 1 { // no block has ever had a key; this much is inlined
		p.nodes[0].ahead -= n
		return
	}
	p.evict(n)
}

func (p *Pool) evict(n int) {
	for {
		b := p.nodes[0].next
		head := &p.nodes[b]
		if head.ahead >= n {
			head.ahead -= n
			return
		}
		n -= head.ahead + 1
		p.nodes[0].next, p.nodes[head.next].prev = head.next, 0
		p.forget(b)
	}
}

// Return puts n blocks without keys at the tail of the free queue.
func (p *Pool) Return(n int) {
	p.free += n
	p.nodes[0].ahead += n
}

// Hold adds a reference to each block, which pulls it out of the free queue.
func (p *Pool) Hold(blocks []Block) {
	for _, b := range blocks {
		n := &p.nodes[b]
		if n.refs++; n.refs == 1 {
			next := &p.nodes[n.next]
			next.ahead += n.ahead
			next.prev, p.nodes[n.prev].next = n.prev, n.next
			p.free--
		}
	}
}

// Release drops a reference to each block, last first. One that nobody holds joins the tail and keeps its key.
func (p *Pool) Release(blocks []Block) {
	end := &p.nodes[0]
	for i := len(blocks) - 1; i >= 0; i-- {
		b := blocks[i]
		n := &p.nodes[b]
		if n.refs--; n.refs == 0 {
			n.ahead, n.prev, n.next = end.ahead, end.prev, 0
			p.nodes[end.prev].next = b
			end.ahead, end.prev = 0, b
			p.free++
		}
	}
}

// Find returns the oldest surviving block with the key, or 0, and whether it is in the free queue.
func (p *Pool) Find(key uint64) (b Block, free bool) {
	if len(p.buckets) == 0 {
		return 0, false
	}
	b = *p.link(key)
	return b, b != 0 && p.nodes[b].refs == 0
}

// Register gives a key to a block that the caller took. Blocks with equal keys are not merged.
// The low bits of the key choose its bucket, so keys should be hashes.
func (p *Pool) Register(key uint64) Block {
	b := p.spare
	if b != 0 {
		p.spare = p.nodes[b].chain
	} else {
		b = Block(len(p.nodes))
		p.nodes = append(p.nodes, node{})
		if 2*len(p.nodes) > len(p.buckets) {
			p.grow()
		}
	}
	n := &p.nodes[b]
	n.key, n.refs, n.chain = key, 1, 0
	link := p.link(key)
	if oldest := *link; oldest == 0 {
		*link, n.older, n.younger = b, b, b
	} else {
		youngest := p.nodes[oldest].older
		n.older, n.younger = youngest, oldest
		p.nodes[youngest].younger, p.nodes[oldest].older = b, b
	}
	return b
}

// link returns the place in its bucket that points, or would point, to the oldest block with the key.
func (p *Pool) link(key uint64) *Block {
	link := &p.buckets[key&uint64(len(p.buckets)-1)]
	for *link != 0 && p.nodes[*link].key != key {
		link = &p.nodes[*link].chain
	}
	return link
}

func (p *Pool) forget(b Block) {
	n := &p.nodes[b]
	link := p.link(n.key)
	if n.younger == b {
		*link = n.chain
	} else {
		p.nodes[n.older].younger, p.nodes[n.younger].older = n.younger, n.older
		if *link == b {
			*link, p.nodes[n.younger].chain = n.younger, n.chain
		}
	}
	n.chain, p.spare = p.spare, b
}

func (p *Pool) grow() {
	old := p.buckets
	p.buckets = make([]Block, max(64, 2*len(old)))
	for _, b := range old {
		for b != 0 {
			n := &p.nodes[b]
			bucket := &p.buckets[n.key&uint64(len(p.buckets)-1)]
			b, n.chain, *bucket = n.chain, *bucket, b
		}
	}
}
