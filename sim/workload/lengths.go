package workload

import (
	"cmp"
	"fmt"
	"math"

	"harness/sim/settings"
	"harness/sim/workload/internal/invert"
)

// lengths is the resolved choice of token counts.
type lengths struct {
	rows          string // how rows of the trace are chosen: "replay", "empirical", or "" if no column needs them
	order         []int32
	rowsKey       string
	input, output tokens
	fromTrace     bool
}

// tokens is the source of one column: a law, or the trace's rows.
type tokens struct {
	law   *invert.Whole
	byRow []int32
	key   string // equal keys give equal columns
}

func (t *tokens) random() bool { return t.law != nil && len(t.law.Values) > 1 }

func (l *lengths) random() bool {
	return l.rows == "empirical" || l.input.random() || l.output.random()
}

// from returns where lengths come from when no law is given: "" without a trace.
func (l Lengths) from(process string, t *trace, mayReplay bool) string {
	switch {
	case l.From != "":
		return l.From
	case l.Family != "" || l.Rescale != nil:
		return "fitted"
	case t == nil:
		return ""
	case process == "replay" || process == "resample" || process == "closed" && mayReplay:
		return "replay"
	case process == "fitted":
		return "fitted"
	}
	return "empirical"
}

// setLengths resolves lengths whose From is filled in.
func (f *flow) setLengths(l Lengths, prompts bool) error {
	switch l.From {
	case "", "fitted":
	case "replay", "empirical":
		if err := onlyKeys(l, l.From, "from", "input output"); err != nil {
			return err
		}
	default:
		return settings.Unknown("from", "source of lengths", l.From, enumOf[Lengths]("From"))
	}
	if l.From != "" && f.trace == nil {
		return settings.Errorf("", "%s needs a trace; set trace, or give lengths such as {input: 1000, output: 250}", l.From)
	}
	var input, output []int32
	if f.trace != nil {
		input, output = f.trace.Input, f.trace.Output
	}
	var err error
	if f.lengths.output, err = f.column("output", l, l.Output, output, defaultOutput); err != nil {
		return err
	}
	notes, warnings := len(f.notes), len(f.warnings)
	if !prompts && l.From == "fitted" && l.Input == nil && l.Output == nil { // fitting what nothing reads would only delay the start
		l.Input = &Law{Dist: "constant", Mean: max(1, math.Round(f.trace.data.InputMean))}
	}
	if f.lengths.input, err = f.column("input", l, l.Input, input, defaultInput); err != nil {
		return err
	}
	if !prompts { // doubts about a column that nothing reads would mislead
		f.notes, f.warnings = f.notes[:notes], f.warnings[:warnings]
	}
	if f.lengths.input.byRow != nil || f.lengths.output.byRow != nil {
		f.lengths.rows = l.From
	}
	if f.lengths.rows == "empirical" {
		f.lengths.rowsKey = "rows " + f.trace.digest
		f.lengths.order = rememberValue(f.cache, f.lengths.rowsKey, f.trace.rowsByLength)
	}
	return nil
}

// column resolves the input or the output. The trace's column is nil if there is no trace.
func (f *flow) column(name string, l Lengths, given *Law, column []int32, fallback int) (t tokens, err error) {
	law := *cmp.Or(given, &Law{})
	low, high, err := law.limits(1, maxTokens)
	if err != nil {
		return t, settings.Under(name, err)
	}
	lo, hi := int(math.Ceil(low)), int(high)
	if lo > hi {
		return t, settings.Errorf(name, "no whole number of tokens lies between min and max; widen them")
	}
	key := name // the place of the settings that an error is about
	if law.onlyLimits() {
		switch l.From {
		case "replay", "empirical":
			return f.rowTokens(name, column, lo, hi, given != nil), nil
		case "fitted":
			law.Dist, key = "fitted", ""
		default:
			law.Dist, law.Mean = "constant", float64(fallback)
			f.note("No %s length is given, so it is taken as %d tokens.", name, fallback)
		}
	}

	var d invert.Continuous
	var masses Masses
	switch {
	case law.Dist != "fitted":
		d, masses, err = law.resolve()
	case column == nil:
		err = settings.Errorf("", "fitted needs a trace; set trace, or name a family and its parameters")
	default:
		law.Family, law.Rescale = cmp.Or(law.Family, l.Family), cmp.Or(law.Rescale, l.Rescale)
		if err = onlyKeys(law, "fitted", "dist", "family rescale min max"); err == nil {
			d, masses, err = f.fittedTokens(name, column, law)
		}
		f.lengths.fromTrace = true
	}
	if err == nil {
		t, err = f.lawTokens(d, masses, law, lo, hi)
	}
	if err != nil {
		return t, settings.Under(key, err)
	}
	if mean, _ := invert.Moments(t.law.Values, t.law.Probabilities); d != nil && math.Abs(mean/d.Mean()-1) > 0.01 {
		f.note("Rounding and clipping move the mean %s from %.4g to %.4g tokens.", name, d.Mean(), mean)
	}
	return t, nil
}

// lawTokens rounds and clips a continuous law, or else masses.
func (f *flow) lawTokens(d invert.Continuous, masses Masses, law Law, lo, hi int) (tokens, error) {
	if law.Dist == "uniform" && law.Mean == 0 && d != nil {
		d = uniform{float64(lo) - 0.5, float64(hi) + 0.5} // the ends are as likely as any other count
	}
	if d != nil {
		if median := d.Quantile(0.5); !(median < maxTokens && d.Variance() >= 0) {
			return tokens{}, settings.Errorf("", "gives lengths of about %g tokens, and the limit is %d; check the parameters", median, maxTokens)
		}
		return tokens{law: f.rounded(d, lo, hi), key: roundedKey(d, lo, hi)}, nil
	}
	for _, v := range masses.Values {
		if law.Dist != "fitted" && (v < 1 || v > maxTokens || v != math.Floor(v)) {
			return tokens{}, settings.Errorf("", "%g is not a count of tokens; give a whole number from 1 to %d", v, maxTokens)
		}
	}
	masses = masses.moved(func(v float64) float64 { return min(max(v, float64(lo)), float64(hi)) })
	return tokens{law: invert.Choose(masses.Values, masses.Probabilities), key: fmt.Sprint(masses)}, nil
}

func (f *flow) rounded(d invert.Continuous, lo, hi int) *invert.Whole {
	return rememberValue(f.cache, roundedKey(d, lo, hi), func() *invert.Whole { return invert.Round(d, lo, hi) })
}

func roundedKey(d invert.Continuous, lo, hi int) string {
	return fmt.Sprintf("round %#v into [%d, %d]", d, lo, hi)
}

// rowTokens takes a column of the trace as it is, or clipped.
func (f *flow) rowTokens(name string, column []int32, lo, hi int, clip bool) tokens {
	f.lengths.fromTrace = true
	t := tokens{byRow: column, key: name + " of " + f.trace.digest}
	if clip {
		t.key += fmt.Sprintf(" in [%d, %d]", lo, hi)
		t.byRow = rememberValue(f.cache, t.key, func() []int32 {
			clipped := make([]int32, len(column))
			for i, v := range column {
				clipped[i] = min(max(v, int32(lo)), int32(hi))
			}
			return clipped
		})
	}
	return t
}

// masses returns the distribution of a column over all replications.
func (f *flow) masses(t tokens) Masses {
	if t.law != nil {
		return Masses{t.law.Values, t.law.Probabilities}
	}
	column := t.byRow
	if f.lengths.rows == "replay" && f.windows != nil {
		column = column[f.windows[0].from:f.windows[len(f.windows)-1].to]
		return rememberValue(f.cache, fmt.Sprint("tally ", t.key, f.windows[0].from, len(column)), func() Masses { return tally(column) })
	}
	return rememberValue(f.cache, "tally "+t.key, func() Masses { return tally(column) })
}
