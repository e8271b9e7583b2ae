package queue

import (
	"fmt"
	"math"

	"harness/sim"
)

// ordered is the station of every discipline that does not interrupt: a free server takes up to a batch of requests
// from the line, and keeps them all until the slowest is done.
type ordered struct {
	*simulator
	workload *sim.Workload
	line     Line
	waiting  int
	running  heap // by finish; the id is the size of the batch
	taken    []int
	newest   int // the latest request admitted
}

func (o *ordered) admit(id int, now float64) error {
	w := o.workload
	r := Request{ID: id, Arrival: now, Service: o.service[id]}
	if w.Output != nil {
		r.Output = int(w.Output[id])
	}
	if w.Tenant != nil {
		r.Tenant = int(w.Tenant[id])
	}
	if w.Priority != nil {
		r.Priority = int(w.Priority[id])
	}
	o.out.Start[id], o.newest = math.NaN(), id
	o.line.Add(r)
	o.waiting++
	return o.dispatch(now)
}

func (o *ordered) due() float64 {
	if len(o.running) == 0 {
		return math.Inf(1)
	}
	return o.running[0].key
}

func (o *ordered) complete(now float64) (int, error) {
	left := o.running.pop().id
	return left, o.dispatch(now)
}

func (o *ordered) occupied() (busy, waiting int) { return len(o.running), o.waiting }

func (o *ordered) dispatch(now float64) error {
	if o.waiting == 0 || len(o.running) == o.queue.servers {
		return nil
	}
	out, slowest := &o.out, 0.0
	o.taken = o.taken[:0]
	for ; o.waiting > 0 && len(o.taken) < o.queue.batch; o.waiting-- {
		id := o.line.Next(now)
		if id < 0 || id > o.newest || out.Status[id] != sim.Finished || !math.IsNaN(out.Start[id]) {
			return fmt.Errorf("queue policy %q chose request %d, which is not waiting", o.queue.name, id)
		}
		out.Start[id], slowest = now, max(slowest, o.service[id])
		o.taken = append(o.taken, id)
	}
	for _, id := range o.taken {
		out.Finish[id] = now + slowest
	}
	o.running.push(entry{now + slowest, len(o.taken)})
	return nil
}
