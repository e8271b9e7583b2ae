package autoscale

// totals returns, for each trigger that is set, its metric summed over the reporting replicas and divided by its
// target: the replicas that would just meet it.
func (t Triggers) totals(o *Observation, queued int) (needs []float64) {
	running, waiting, usage := 0.0, float64(queued), 0.0
	for _, r := range o.Replicas {
		running, waiting, usage = running+float64(r.Running), waiting+float64(r.Waiting), usage+r.KVUsage
	}
	for _, m := range [][2]float64{{running, t.Running}, {waiting, t.Waiting}, {usage, t.KVUsage}} {
		if m[1] > 0 {
			needs = append(needs, m[0]/m[1])
		}
	}
	return needs
}

// external is KEDA with Prometheus triggers of type AverageValue.
func (t Triggers) external(o *Observation) (d Decision) {
	for _, need := range t.totals(o, o.Queued) {
		d.Replicas = max(d.Replicas, need)
	}
	return d
}

// perPod is the HPA on metrics of type Pods, which is wary of pods without a sample. Scaling up, they count as idle,
// and that may not turn the direction. Scaling down, the ready ones count as on target and the others not at all.
func (t Triggers) perPod(o *Observation, tolerance float64) (d Decision) {
	reporting, current, ready := float64(len(o.Replicas)), float64(o.Current), float64(o.Ready)
	for _, need := range t.totals(o, 0) {
		switch wish := need + ready - reporting; {
		case need > reporting:
			d.Replicas = max(d.Replicas, need, current)
		case wish >= (1-tolerance)*ready-slack:
			d.Replicas = max(d.Replicas, current)
		default:
			d.Replicas = max(d.Replicas, wish)
		}
	}
	return d
}
