package profile

import (
	"maps"
	"math"
	"slices"

	"harness/traces"
)

// Lengths summarises the token counts of a trace.
type Lengths struct {
	Input, Output, Total Spread
	Correlation          float64 // Pearson's, of input with output; NaN if either is constant
}

// A Spread is the distribution of one count.
type Spread struct {
	Mean, Variance float64 // the divisor is n - 1, so one request has a variance of NaN

	values  []int // ascending and distinct
	through []int // rows with at most that value
}

// MeasureLengths summarises a table that has at least one request.
func MeasureLengths(t *traces.Table) Lengths {
	l := Lengths{
		Input:  newSpread(t.Len(), func(row int) int { return int(t.Input[row]) }),
		Output: newSpread(t.Len(), func(row int) int { return int(t.Output[row]) }),
		Total:  newSpread(t.Len(), func(row int) int { return int(t.Input[row]) + int(t.Output[row]) }),
	}
	products := 0.0
	for row, input := range t.Input {
		products += (float64(input) - l.Input.Mean) * (float64(t.Output[row]) - l.Output.Mean)
	}
	l.Correlation = products / float64(t.Len()-1) / math.Sqrt(l.Input.Variance*l.Output.Variance)
	return l
}

func newSpread(n int, at func(row int) int) Spread {
	counts, sum := map[int]int{}, 0
	for row := range n {
		x := at(row)
		counts[x]++
		sum += x
	}
	s := Spread{Mean: float64(sum) / float64(n), values: slices.Sorted(maps.Keys(counts))}
	rows := 0
	for _, x := range s.values {
		rows += counts[x]
		s.through = append(s.through, rows)
		s.Variance += float64(counts[x]) * (float64(x) - s.Mean) * (float64(x) - s.Mean)
	}
	s.Variance /= float64(n - 1)
	return s
}

// CV2 returns the variance over the squared mean.
func (s Spread) CV2() float64 { return s.Variance / s.Mean / s.Mean }

// Quantile returns the p-quantile, 0 ≤ p ≤ 1, interpolated as NumPy's is (Hyndman–Fan type 7).
func (s Spread) Quantile(p float64) float64 {
	n := s.through[len(s.through)-1]
	at := func(rank int) float64 {
		i, _ := slices.BinarySearch(s.through, min(rank+1, n))
		return float64(s.values[i])
	}
	whole, part := math.Modf(p * float64(n-1))
	return at(int(whole)) + part*(at(int(whole)+1)-at(int(whole)))
}
