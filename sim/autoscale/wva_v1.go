package autoscale

// wvaV1 is WVA's percentage analyzer, which moves by one replica at a time.
type wvaV1 struct {
	config      WVAConfig
	least, most int
	target      int // the latest; 0 before the first
}

func (v *wvaV1) Decide(o *Observation) Decision {
	switch {
	case v.target != 0 && v.target != o.Current: // it waits for the HPA
	case len(o.Replicas) < o.Current: // and for replicas to report
		v.target = o.Current
	default:
		v.target = min(max(o.Current+v.step(o.Replicas), v.least), v.most)
	}
	return Decision{Replicas: float64(v.target)}
}

// step returns 1 if the unsaturated replicas are short of spare room, and -1 if they would not be with one fewer.
func (v *wvaV1) step(replicas []Reading) int {
	c := v.config
	var m, usage, waiting float64
	for _, r := range replicas {
		if r.PeakKVUsage < c.KVCacheThreshold && r.PeakWaiting < c.QueueLengthThreshold {
			m, usage, waiting = m+1, usage+r.PeakKVUsage, waiting+float64(r.PeakWaiting)
		}
	}
	roomy := func(among float64) bool {
		return among > 0 && c.KVCacheThreshold-usage/among >= *c.KVSpareTrigger-slack &&
			float64(c.QueueLengthThreshold)-waiting/among >= *c.QueueSpareTrigger-slack
	}
	switch {
	case !roomy(m):
		return 1
	case roomy(m - 1):
		return -1
	}
	return 0
}
