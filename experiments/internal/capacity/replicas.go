package capacity

import (
	"context"
	"math"
	"slices"

	"harness/experiments/study"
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

// Sized reports whether the study itself decides the cell's replicas, so that the cell is judged as it is written.
func (s *Search) Sized() bool {
	f := s.Cell.Config.Fleet
	return slices.ContainsFunc(s.Study.Factors, func(f study.Factor) bool { return f.Key == replicasKey(s.Cell) }) ||
		f != nil && len(f.Pools) > 0 && !slices.ContainsFunc(f.Pools, func(p fleet.PoolConfig) bool { return p.Replicas == 0 })
}

// replicaSpan starts from the number that would be just saturated, were replicas independent.
func (s *Search) replicaSpan(ctx context.Context) (span, error) {
	if s.Sized() {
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

// unhindered returns the changes that keep a fleet from losing any of a backlog.
func unhindered(c *study.Cell) []string {
	f := c.Config.Fleet
	if f == nil {
		return nil
	}
	changes := []string{"fleet.max_in_flight=null", "fleet.timeout_s=null"}
	if f.Gateway != nil {
		changes = append(changes, "fleet.gateway.capacity=null", "fleet.gateway.timeout_s=null")
	}
	return changes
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
	return b
}
