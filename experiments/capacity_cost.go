package experiments

import "harness/experiments/report"

func (p *capacityPlan) costColumns() []report.Column         { return nil }
func (p *capacityPlan) cheapest([]*capacityFinding) []string { return nil }
func (f *capacityFinding) replicasSentence() string          { return "" }
