package workload

import (
	"cmp"
	"fmt"
	"slices"

	"harness/sim"
)

// nameTenants lists the study's tenants, or else those that the rows of its trace name.
func (s *Source) nameTenants(c Config) {
	for _, t := range c.Tenants {
		s.tenants = append(s.tenants, sim.Tenant{Name: t.Name, Model: t.Model})
	}
	f := s.flows[0]
	if len(c.Tenants) > 0 || !f.hasRows() || f.trace.Tenant.Codes == nil {
		return
	}
	found := rememberValue(f.cache, "tenants "+f.trace.digest, f.trace.tenants)
	if len(found.tenants) > maxTenants {
		s.notes = append(s.notes, fmt.Sprintf("The trace names %d tenants, more than the limit of %d, so they are treated as one.", len(found.tenants), maxTenants))
		return
	}
	s.tenants, s.rowTenants = found.tenants, found.byLabel
}

type traceTenants struct {
	tenants []sim.Tenant
	byLabel []int32
}

// tenants returns those that have rows, in order of appearance. They get models only if each asks for a single one
// and not all for the same.
func (t *trace) tenants() traceTenants {
	found := traceTenants{byLabel: slices.Repeat([]int32{-1}, len(t.Tenant.Names))}
	mixed, several := false, false
	for row, label := range t.Tenant.Codes {
		if found.byLabel[label] < 0 {
			found.byLabel[label] = int32(len(found.tenants))
			found.tenants = append(found.tenants, sim.Tenant{Name: cmp.Or(t.Tenant.Names[label], "(none)"), Model: t.Model.At(row)})
		}
		mixed = mixed || t.Model.At(row) != found.tenants[found.byLabel[label]].Model
		several = several || t.Model.At(row) != t.Model.At(0)
	}
	if mixed || !several {
		for i := range found.tenants {
			found.tenants[i].Model = ""
		}
	}
	return found
}
