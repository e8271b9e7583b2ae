package stats

import "math"

// An FTest is the result of comparing the means of several groups.
type FTest struct {
	F, DF1, DF2, P float64

	// Between and Within are the sums of squares. Welch's test has none, and leaves them NaN.
	Between, Within float64
}

// OneWay is the classical analysis of variance of independent groups with equal variances, of any sizes.
// Groups that are all one constant give F = 0 and P = 1.
func OneWay(groups [][]float64) FTest {
	estimates := centred(groups)
	var total, grand float64
	for _, e := range estimates {
		total += float64(e.N)
		grand += float64(e.N) * e.Value
	}
	grand /= total
	test := FTest{DF1: float64(len(groups) - 1), DF2: total - float64(len(groups))}
	for _, e := range estimates {
		test.Between += float64(e.N) * (e.Value - grand) * (e.Value - grand)
		if e.N > 1 {
			test.Within += e.SE * e.SE * float64(e.N) * e.DF
		}
	}
	test.F = fRatio(test.Between/test.DF1, test.Within/test.DF2)
	test.P = FTail(test.F, test.DF1, test.DF2)
	return test
}

// WelchANOVA compares independent groups whose variances may differ, weighting each mean by n/s².
// It is NaN if a group has fewer than two values, or if some groups vary and others do not.
func WelchANOVA(groups [][]float64) FTest {
	estimates := centred(groups)
	k := float64(len(groups))
	var weights, grand, errors float64
	for _, e := range estimates {
		weights += 1 / (e.SE * e.SE)
		grand += e.Value / (e.SE * e.SE)
		errors += e.SE
	}
	if errors == 0 {
		test := OneWay(groups)
		test.Between, test.Within = math.NaN(), math.NaN()
		return test
	}
	grand /= weights
	var between, spread float64
	for _, e := range estimates {
		w := 1 / (e.SE * e.SE)
		between += w * (e.Value - grand) * (e.Value - grand)
		spread += (1 - w/weights) * (1 - w/weights) / e.DF
	}
	test := FTest{DF1: k - 1, DF2: (k*k - 1) / (3 * spread), Between: math.NaN(), Within: math.NaN()}
	test.F = between / (k - 1) / (1 + 2*(k-2)/(k*k-1)*spread)
	test.P = FTail(test.F, test.DF1, test.DF2)
	return test
}

// centred estimates each group's mean less one observation, so that leading digits common to all cost no accuracy.
func centred(groups [][]float64) []Estimate {
	estimates := make([]Estimate, len(groups))
	var shifted []float64
	origin := math.NaN()
	for g, group := range groups {
		if g == 0 && len(group) > 0 {
			origin = group[0]
		}
		shifted = shifted[:0]
		for _, v := range group {
			shifted = append(shifted, v-origin)
		}
		estimates[g] = OneSample(shifted)
	}
	return estimates
}

// fRatio divides mean squares; no effect over no error is no effect.
func fRatio(effect, residual float64) float64 {
	if effect == 0 && residual == 0 {
		return 0
	}
	return effect / residual
}
