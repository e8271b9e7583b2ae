package workload_test

import (
	"fmt"

	"harness/sim"
	"harness/sim/workload"
)

func Example() {
	source, err := workload.New(workload.Config{
		Arrivals: workload.Arrivals{Process: "constant", Rate: 2},
		Lengths:  workload.Lengths{Output: &workload.Law{Dist: "uniform", Min: new(100.0), Max: new(200.0)}},
		Requests: 4,
		Load:     2,
	}, workload.Environment{})
	if err != nil {
		panic(err)
	}
	w, err := workload.NewGenerator().Generate(source, sim.Streams{Seed: 1, Replication: 0})
	if err != nil {
		panic(err)
	}
	fmt.Printf("arrivals %v, mean output %.0f\n", w.Arrival, source.Facts().OutputMean)
	// Output: arrivals [0 0.25 0.5 0.75], mean output 150
}
