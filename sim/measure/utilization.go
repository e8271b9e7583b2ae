package measure

import (
	"cmp"
	"slices"

	"harness/sim"
)

// replicasMean is the metric in which a fleet gives its mean size.
const replicasMean = "replicas_mean"

// utilization is the share of the replicas' time in which they had a request in service.
func (m *Meter) utilization(s *sample) float64 {
	out := s.out
	busy, ordered := m.busyTime(s, nil)
	if !ordered {
		// The scratch column holds the ids, which a float64 represents exactly.
		m.column = slices.Grow(m.column[:0], len(out.Status))
		for i, status := range out.Status {
			if status == sim.Finished {
				m.column = append(m.column, float64(i))
			}
		}
		slices.SortFunc(m.column, func(a, b float64) int { return cmp.Compare(out.Start[int(a)], out.Start[int(b)]) })
		busy, _ = m.busyTime(s, m.column)
	}
	replicas, ok := out.Values[replicasMean]
	if !ok {
		replicas = float64(max(1, len(m.busy)))
	}
	return ratio(busy, replicas*(s.to-s.from))
}

// A stretch is a replica's latest unbroken spell of service.
type stretch struct{ begin, end float64 }

// busyTime measures the union of the spells of service of each replica, taking requests in the given order, or by
// arrival if that is nil. It gives up when one starts before its replica's latest stretch.
func (m *Meter) busyTime(s *sample, order []float64) (busy float64, ordered bool) {
	out, n := s.out, len(s.out.Status)
	if order != nil {
		n = len(order)
	}
	m.busy = m.busy[:0]
	for k := range n {
		i, replica := k, 0
		if order != nil {
			i = int(order[k])
		}
		if out.Status[i] != sim.Finished || !s.has(i) {
			continue
		}
		if out.Replica != nil {
			replica = int(out.Replica[i])
		}
		for len(m.busy) <= replica {
			m.busy = append(m.busy, stretch{out.Arrival[0], out.Arrival[0]})
		}
		latest, start, finish := &m.busy[replica], out.Start[i], out.Finish[i]
		switch {
		case start < latest.begin && order == nil:
			return 0, false
		case start > latest.end:
			busy += overlap(latest.begin, latest.end, s.from, s.to)
			*latest = stretch{start, finish}
		default:
			latest.end = max(latest.end, finish)
		}
	}
	for _, latest := range m.busy {
		busy += overlap(latest.begin, latest.end, s.from, s.to)
	}
	return busy, true
}
