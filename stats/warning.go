package stats

// A Warning marks a number as doubtful. It travels with the number into every table and report.
type Warning struct {
	Code   string `json:"code"`             // stable, for scripts: "short-tail"
	Detail string `json:"detail"`           // what is wrong, as a sentence without its full stop
	Remedy string `json:"remedy,omitempty"` // what would be enough
}

// String gives the warning as one line.
func (w Warning) String() string {
	if w.Remedy == "" {
		return w.Detail
	}
	return w.Detail + "; " + w.Remedy
}
