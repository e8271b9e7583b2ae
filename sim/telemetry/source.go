package telemetry

import (
	"cmp"
	"slices"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/settings"
)

// A source is a system as an exporter sees it.
type source struct {
	models  []string
	modelOf []int // by tenant
	many    bool  // it may have several replicas
	grants  bool
	play    func(x *Exporter, run sim.Run) (*sim.Outcomes, error)
}

func sourceOf(system sim.System, tenants []sim.Tenant, c Config) (source, error) {
	switch s := system.(type) {
	case *Watched:
		return sourceOf(s.System, tenants, c)
	case *engine.Engine:
		return engineSource(s, tenants, c), nil
	}
	return source{}, settings.Errorf("", "vLLM's metrics need an engine, and a queue has none; replace queue with an engine section, as in harness init tenants")
}

// soleModel names the model of a system that has only one.
func soleModel(e *engine.Engine, tenants []sim.Tenant, c Config) string {
	asked := tenants[0].Model
	if slices.ContainsFunc(tenants, func(t sim.Tenant) bool { return t.Model != asked }) {
		asked = ""
	}
	return cmp.Or(c.ModelName, asked, e.Latency().Name, "simulated")
}

func engineSource(e *engine.Engine, tenants []sim.Tenant, c Config) source {
	return source{
		models: []string{soleModel(e, tenants, c)}, modelOf: make([]int, len(tenants)),
		play: func(x *Exporter, run sim.Run) (*sim.Outcomes, error) {
			if x.simulator == nil {
				x.simulator = e.NewObservedSimulator(x.observer(x.open(0, 0, e), x.reach))
			}
			return x.simulator.Simulate(run)
		},
	}
}
