package queue

// An entry is a request and the key that orders it. Equal keys go by id, which is the order of arrival.
type entry struct {
	key float64
	id  int
}

func (e entry) before(other entry) bool {
	return e.key < other.key || e.key == other.key && e.id < other.id
}

// A heap is a binary min-heap. Unlike container/heap it allocates nothing per entry.
type heap []entry

func (h *heap) push(e entry) {
	*h = append(*h, e)
	h.raise(len(*h)-1, e)
}

func (h heap) raise(hole int, e entry) {
	for hole > 0 && e.before(h[(hole-1)/2]) {
		h[hole] = h[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	h[hole] = e
}

// pop sinks the hole to the bottom and raises the last entry from there, which halves the comparisons.
func (h *heap) pop() entry {
	all := *h
	first, last := all[0], all[len(all)-1]
	*h = all[:len(all)-1]
	hole := 0
	for child := 1; child < len(all)-1; child = 2*hole + 1 {
		var right int
		if all[child+1].before(all[child]) {
			right = 1
		}
		all[hole], hole = all[child+right], child+right
	}
	all.raise(hole, last)
	return first
}
