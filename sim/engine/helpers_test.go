package engine_test

import (
	"fmt"

	"harness/sim"
	"harness/sim/engine"
)

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func newEngine(t tester, c engine.Config) *engine.Engine {
	t.Helper()
	e, err := engine.New(c, engine.Environment{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return e
}

func simulate(t tester, s sim.Simulator, run sim.Run) *sim.Outcomes {
	t.Helper()
	out, err := s.Simulate(run)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return out
}

// same compares exactly, through the shortest text that reads back, under which NaN equals NaN.
func same[T any](t tester, what string, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		t.Fatalf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func add(w *sim.Workload, arrival float64, input, output, priority int32, prefix []uint64) {
	if w.Len() == 0 {
		w.Prefixes.Offsets = []int{0}
	}
	w.Arrival, w.Priority = append(w.Arrival, arrival), append(w.Priority, priority)
	w.Input, w.Output = append(w.Input, input), append(w.Output, output)
	w.Prefixes.IDs = append(w.Prefixes.IDs, prefix...)
	w.Prefixes.Offsets = append(w.Prefixes.Offsets, len(w.Prefixes.IDs))
}
