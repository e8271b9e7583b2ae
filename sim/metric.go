package sim

// A Metric is one number measured per run.
type Metric struct {
	Name      string // the result column: "wait_mean"
	Label     string // for people: "mean wait"
	Unit      string // "s", "req/s", or "" for counts and fractions
	Better    Direction
	PerTenant bool // also given for each tenant, under TenantMetric
}

// Direction says which way a metric improves.
type Direction int8

// The directions. Cells are not ranked by a Neither metric, such as utilisation.
const (
	Lower   Direction = -1
	Neither Direction = 0
	Higher  Direction = 1
)

// TenantMetric returns the name of a metric restricted to one tenant: "ttft_p99@chat".
func TenantMetric(metric, tenant string) string { return metric + "@" + tenant }
