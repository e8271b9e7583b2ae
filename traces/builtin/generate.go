package builtin

import (
	"math"
	"math/rand/v2"
	"slices"

	"harness/stats"
	"harness/traces"
)

// quarter is the period, in seconds, by which rates are kept: whole hours blur the nights' silences and the days' rushes.
const quarter = 900

// A profile is what is kept of a real trace. Quantiles are given at Probabilities and joined by straight lines.
// A "score" is a value's rank, expressed as a quantile of the standard normal law.
type profile struct {
	FormatVersion int       `json:"format_version"`
	Source        string    `json:"source"`
	Requests      int       `json:"requests"` // to generate
	Probabilities []float64 `json:"probabilities"`

	Output []float64   `json:"output_tokens"`
	Input  [][]float64 `json:"input_tokens"` // for each of some equally full bands of output length, the shortest first

	// The rest is absent from a profile of lengths only.
	Counts       []int     `json:"requests_by_quarter_hour,omitempty"`
	Levels       []float64 `json:"output_score_by_quarter_hour,omitempty"` // the mean score that gives its real mean output
	OutputMemory float64   `json:"output_memory,omitempty"`                // lag-1 correlation of what that leaves of the scores
	Gap          []float64 `json:"gap,omitempty"`                          // as multiples of the quarter's mean gap
	GapMemory    float64   `json:"gap_memory,omitempty"`                   // lag-1 correlation of their scores
}

func (p *profile) generate() *traces.Table {
	t := &traces.Table{Input: make([]int32, p.Requests), Output: make([]int32, p.Requests)}
	if p.Counts != nil {
		t.Arrival = p.arrivals()
	}
	// Each stretch of probability is used once, so the lengths have the profile's quantiles with no sampling noise.
	// Steps of the golden ratio spread the inputs evenly over every range of outputs.
	for rank, row := range p.rowsByOutput() {
		u := (float64(rank) + 0.5) / float64(p.Requests)
		_, v := math.Modf(float64(rank+1) * math.Phi)
		t.Output[row] = int32(math.Round(p.quantile(p.Output, u)))
		t.Input[row] = int32(math.Round(p.quantile(p.Input[int(u*float64(len(p.Input)))], v)))
	}
	return t
}

// arrivals gives each quarter of an hour its number of requests, on a clock of whole seconds.
func (p *profile) arrivals() []float64 {
	next := scores(1, p.GapMemory)
	gap := func() float64 { return p.quantile(p.Gap, math.Erfc(-next()/math.Sqrt2)/2) }
	times := make([]float64, 0, p.Requests)
	for q, count := range p.Counts {
		first, total := len(times), gap()/2 // the quarter's ends cut a gap each
		for i := range count {
			times = append(times, total)
			if i < count-1 {
				total += gap()
			}
		}
		total += gap() / 2
		for i := first; i < len(times); i++ {
			times[i] = quarter*float64(q) + min(math.Floor(quarter*times[i]/total), quarter-1)
		}
	}
	return times
}

// rowsByOutput returns the rows in the order of their output lengths, so that long replies gather in the same hours
// and runs as in the real trace.
func (p *profile) rowsByOutput() []uint32 {
	next, score := scores(2, p.OutputMemory), make([]float64, p.Requests)
	for row := range score {
		score[row] = next()
	}
	explained, rest := 0.0, score
	for q, level := range p.Levels {
		explained += level * level * float64(p.Counts[q]) / float64(p.Requests)
	}
	for q, level := range p.Levels {
		own := rest[:p.Counts[q]]
		rest = rest[len(own):]
		chance := stats.Mean(own) // taken out, or luck in the busiest quarter would set the week's waiting
		for i := range own {
			own[i] = level + math.Sqrt(1-explained)*(own[i]-chance)
		}
	}
	keys := make([]uint64, p.Requests) // the score in fixed point, then the row: plain integers sort fastest
	for row := range keys {
		keys[row] = uint64((score[row]+64)*(1<<24))<<32 | uint64(row)
	}
	slices.Sort(keys)
	rows := make([]uint32, len(keys))
	for rank, key := range keys {
		rows[rank] = uint32(key)
	}
	return rows
}

// scores returns a fixed sequence of standard normal numbers in which neighbours have the given correlation.
func scores(stream uint64, memory float64) func() float64 {
	random := rand.New(rand.NewPCG(stream, stream))
	z, fresh := random.NormFloat64(), math.Sqrt(1-memory*memory)
	return func() float64 {
		z = memory*z + fresh*random.NormFloat64()
		return z
	}
}

func (p *profile) quantile(knots []float64, u float64) float64 {
	i, _ := slices.BinarySearch(p.Probabilities, u)
	i = max(i, 1)
	part := (u - p.Probabilities[i-1]) / (p.Probabilities[i] - p.Probabilities[i-1])
	return knots[i-1] + part*(knots[i]-knots[i-1])
}
