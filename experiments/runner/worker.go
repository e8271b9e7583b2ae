package runner

import (
	"harness/experiments/study"
	"harness/sim"
	"harness/sim/measure"
	"harness/sim/settings"
	"harness/sim/workload"
)

// A worker keeps simulators for reuse until they have room for this many requests together.
const keptRequests = 500_000

// A worker holds the memory that one goroutine reuses from run to run.
type worker struct {
	generator  *workload.Generator
	simulators map[sim.System]sim.Simulator
	room       int

	meter    *measure.Meter
	meterFor *batch
	result   result
	buffer   []byte
}

func newWorker() *worker {
	return &worker{generator: workload.NewGenerator(), simulators: map[sim.System]sim.Simulator{}}
}

// play simulates one run. What it returns is valid until the worker's next.
func (w *worker) play(c *study.Cell, streams sim.Streams, wanted map[string]bool) (sim.Run, *sim.Outcomes, error) {
	requests, err := w.generator.Generate(c.Source, streams)
	if err != nil {
		return sim.Run{}, nil, err
	}
	if c.Warmup >= requests.Len() {
		return sim.Run{}, nil, settings.Errorf("", "its %d requests leave none to measure after a warm-up of %d; lengthen the run", requests.Len(), c.Warmup)
	}
	simulator, ok := w.simulators[c.System]
	if !ok {
		size := max(requests.Len(), 2000) // even an empty simulator takes memory
		if w.room += size; w.room > keptRequests {
			clear(w.simulators)
			w.room = size
		}
		simulator = c.System.NewSimulator()
	}
	delete(w.simulators, c.System) // one that fails may be in any state
	run := sim.Run{Workload: requests, Streams: streams, Warmup: c.Warmup, Limits: c.Limits, Wanted: wanted}
	out, err := simulator.Simulate(run)
	if err == nil {
		w.simulators[c.System] = simulator
	}
	return run, out, err
}
