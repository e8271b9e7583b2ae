package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"harness/experiments/study"
	"harness/sim/autoscale"
	"harness/sim/engine"
	"harness/sim/fleet"
	"harness/sim/queue"
)

// replicasKey names the setting that sizes a cell. Setting it makes a fleet of a bare engine.
func replicasKey(c *study.Cell) string {
	if c.Config.Queue != nil {
		return "queue.servers"
	}
	return "fleet.replicas"
}

// Sized reports whether the study itself decides the replicas of one of its cells: by an autoscaler, by a factor, or
// in every pool.
func Sized(c *study.Cell, cells []*study.Cell) bool {
	size := func(c *study.Cell) int {
		switch config := c.Config; {
		case config.Fleet != nil:
			return config.Fleet.Replicas
		case config.Queue != nil:
			return config.Queue.Servers
		}
		return 0
	}
	f := c.Config.Fleet
	return Scaled(c) || slices.ContainsFunc(cells, func(other *study.Cell) bool { return size(other) != size(c) }) ||
		f != nil && len(f.Pools) > 0 && !slices.ContainsFunc(f.Pools, func(p fleet.PoolConfig) bool { return p.Replicas == 0 })
}

// Scaled reports whether an autoscaler sizes some pool of the cell.
func Scaled(c *study.Cell) bool {
	f, ok := c.System.(*fleet.Fleet)
	return ok && slices.ContainsFunc(f.Pools(), fleet.Pool.Scaled)
}

// replicaSpan starts from the number that would be just saturated, were replicas independent.
func (s *Search) replicaSpan(ctx context.Context) (span, error) {
	if s.AsWritten {
		return span{1, 1, 1}, nil // one point, whose X is not used
	}
	one, err := s.Study.Vary(ctx, s.Cell, assign(s.Key(), 1))
	if err != nil {
		return span{}, err
	}
	each, err := s.saturation(ctx, one, 0)
	if err != nil {
		return span{}, err
	}
	most := float64(fleet.MaxReplicas)
	if f := one.Config.Fleet; f != nil {
		shared := 0.0
		for _, pool := range f.Pools {
			if most -= float64(pool.Replicas); pool.Replicas == 0 {
				shared++
			}
		}
		most = math.Floor(most / max(1, shared))
	}
	start := min(max(1, math.Ceil(one.Source.Facts().Rate/each.Rate)), most)
	return span{easiest: min(most, math.Ceil(start/lightestReplicaLoad)), start: start, hardest: 1}, nil
}

// lightestReplicaLoad ends the search for an objective that even idle replicas miss.
const lightestReplicaLoad = 1.0 / 256

// unhindered returns the changes that keep a fleet from losing any of a backlog, and give it all the replicas that
// its autoscalers may ask for.
func unhindered(c *study.Cell) []string {
	f := c.Config.Fleet
	if f == nil {
		return nil
	}
	changes := []string{"fleet.max_in_flight=null", "fleet.timeout_s=null"}
	if f.Gateway != nil {
		changes = append(changes, "fleet.gateway.capacity=null", "fleet.gateway.timeout_s=null")
	}
	for i, pool := range c.System.(*fleet.Fleet).Pools() {
		section, scaling := "fleet", f.Autoscaler
		if len(f.Pools) > 0 {
			section, scaling = fmt.Sprint("fleet.pools.", i), cmp.Or(f.Pools[i].Autoscaler, scaling)
		}
		if pool.Scaled() {
			changes = append(changes, section+".autoscaler="+autoscale.Fixed, assign(section+".replicas", float64(mostReplicas(*scaling))))
		}
	}
	return changes
}

// mostReplicas returns max_replicas, or its default. The policy plays no part, and may be one that only the program knows.
func mostReplicas(c autoscale.Config) int {
	scaler, err := autoscale.New(autoscale.Config{Policy: "hpa", MinReplicas: c.MinReplicas, MaxReplicas: c.MaxReplicas}, nil)
	if err != nil {
		return c.MaxReplicas
	}
	return scaler.Config().MaxReplicas
}

// A Bill is what a point takes, on average over a run. What is unknown is NaN.
type Bill struct{ Replicas, GPUs, CostPerHour float64 }

// Bill is for a point on the axis of replicas. A queue's servers count as replicas.
func (p *Point) Bill() Bill {
	var pools []fleet.Pool
	switch system := p.Cell.System.(type) {
	case *queue.Queue:
		return Bill{float64(system.Servers()), math.NaN(), math.NaN()}
	case *engine.Engine:
		pools = []fleet.Pool{{Engine: system, Replicas: 1}}
	case *fleet.Fleet:
		pools = system.Pools()
	}
	var b Bill
	for _, pool := range pools {
		gpus, price := float64(pool.Replicas*pool.GPUs()), pool.Engine.Latency().Hardware.PricePerHour
		if price == 0 {
			price = math.NaN()
		}
		b = Bill{b.Replicas + float64(pool.Replicas), b.GPUs + gpus, b.CostPerHour + gpus*price}
	}
	if !Scaled(p.Cell) {
		return b
	}
	// Runs count the replicas of all pools together, which gives GPUs and cost only if the pools are alike.
	held := p.Values[len(p.limits)].Value
	if slices.ContainsFunc(pools, func(pool fleet.Pool) bool {
		return pool.Engine.Latency().Hardware != pools[0].Engine.Latency().Hardware
	}) {
		return Bill{held, math.NaN(), math.NaN()}
	}
	return Bill{held, b.GPUs * held / b.Replicas, b.CostPerHour * held / b.Replicas}
}
