package stats_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"harness/stats"
	"harness/stats/testenv"
)

func oracle(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, "oracles/"+name))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func near(t testing.TB, what string, got, want, relative float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= relative*math.Abs(want)) {
		t.Errorf("%s = %.16g, want %.16g", what, got, want)
	}
}

// cases guards against a loop that passes because a key was misspelt.
func cases[T any](t *testing.T, all []T) []T {
	t.Helper()
	if len(all) == 0 {
		t.Fatal("the oracle has no such cases")
	}
	return all
}

func TestTTestsMatchSciPy(t *testing.T) {
	type test struct {
		X, A, B                                         []float64
		Confidence, Mean, SD, Diff, T, DF, P, Low, High float64
	}
	var o struct {
		Intervals []test `json:"t_ci"`
		Paired    []test `json:"paired_t"`
		Welch     []test `json:"welch_t"`
	}
	oracle(t, "tests.json", &o)
	for _, c := range cases(t, o.Intervals) {
		i := stats.MeanInterval(c.X, 1-c.Confidence)
		near(t, "mean", i.Mean, c.Mean, 1e-10)
		near(t, "sd", math.Sqrt(stats.Variance(c.X)), c.SD, 1e-10)
		near(t, "low", i.Low, c.Low, 1e-10)
		near(t, "high", i.High, c.High, 1e-10)
	}
	check := func(e stats.Estimate, c test) {
		i := e.Interval(1 - c.Confidence)
		near(t, "difference", e.Value, c.Diff, 1e-10)
		near(t, "t", e.T(), c.T, 1e-10)
		near(t, "df", e.DF, c.DF, 1e-10)
		near(t, "p", e.P(), c.P, 1e-10)
		near(t, "low", i.Low, c.Low, 1e-10)
		near(t, "high", i.High, c.High, 1e-10)
	}
	for _, c := range cases(t, o.Paired) {
		check(stats.Paired(c.A, c.B), c)
	}
	for _, c := range cases(t, o.Welch) {
		check(stats.Welch(c.A, c.B), c)
	}
}

func TestTailsAndQuantilesMatchMpmath(t *testing.T) {
	type point struct{ DF, DF1, DF2, X, SF, P float64 }
	var o struct {
		T         []point                          `json:"t_sf"`
		F         []point                          `json:"f_sf"`
		Normal    []point                          `json:"normal_sf"`
		Quantiles []point                          `json:"t_quantile"`
		Sample    struct{ X, P, Linear []float64 } `json:"sample_quantile"`
		Adjust    []struct{ P, Bonferroni, Holm []float64 }
	}
	oracle(t, "tests.json", &o)
	for _, c := range cases(t, o.T) {
		near(t, "t tail", stats.TTail(c.X, c.DF)/2, c.SF, 1e-10)
	}
	for _, c := range cases(t, o.Normal) {
		near(t, "normal tail", stats.TTail(c.X, math.Inf(1))/2, c.SF, 1e-10)
	}
	for _, c := range cases(t, o.F) {
		near(t, "F tail", stats.FTail(c.X, c.DF1, c.DF2), c.SF, 1e-10)
	}
	for _, c := range cases(t, o.Quantiles) {
		near(t, "t quantile", stats.TCritical(2*(1-c.P), c.DF), c.X, 1e-10)
	}
	slices.Sort(o.Sample.X)
	for i, p := range cases(t, o.Sample.P) {
		near(t, "quantile", stats.Quantile(o.Sample.X, p), o.Sample.Linear[i], 1e-14)
	}
	for _, c := range cases(t, o.Adjust) {
		for i := range c.P {
			near(t, "Bonferroni", stats.Bonferroni(c.P)[i], c.Bonferroni[i], 1e-14)
			near(t, "Holm", stats.Holm(c.P)[i], c.Holm[i], 1e-14)
		}
	}
}

func TestOneWayMatchesSciPy(t *testing.T) {
	type test struct {
		F, DF1, DF2, P float64
		Between        float64 `json:"ss_between"`
		Within         float64 `json:"ss_within"`
	}
	var o struct {
		OneWay []struct {
			Groups [][]float64
			ANOVA  test
			Welch  test `json:"welch_anova"`
		}
	}
	oracle(t, "tests.json", &o)
	for _, c := range cases(t, o.OneWay) {
		classical, term := stats.OneWay(c.Groups), anova(t, []stats.Factor{{Levels: len(c.Groups)}}, c.Groups)[0]
		for got, want := range map[stats.FTest]test{
			classical: c.ANOVA, stats.WelchANOVA(c.Groups): c.Welch, {F: term.F, DF1: term.DF, DF2: term.ErrorDF, P: term.P}: c.ANOVA,
		} {
			near(t, "F", got.F, want.F, 1e-10)
			near(t, "df1", got.DF1, want.DF1, 1e-10)
			near(t, "df2", got.DF2, want.DF2, 1e-10)
			near(t, "p", got.P, want.P, 1e-10)
		}
		near(t, "between", classical.Between, c.ANOVA.Between, 1e-10)
		near(t, "within", classical.Within, c.ANOVA.Within, 1e-10)
	}
}

func TestFactorialMatchesStatsmodels(t *testing.T) {
	type row struct {
		Term         string
		DF, SS, F, P float64
	}
	var o struct {
		Rows []struct {
			Rep                    int
			Policy, Load, Capacity string
			Y                      float64
		}
		Total       float64 `json:"total_ss"`
		Independent []row   `json:"completely_randomised"`
		Blocks      []row   `json:"randomised_blocks"`
		Split       []row   `json:"split_plot"`
	}
	oracle(t, "anova.json", &o)
	cells, levels := make([][]float64, 18), [3][]string{}
	for _, r := range o.Rows {
		at := 0
		for f, level := range []string{r.Policy, r.Load, r.Capacity} {
			if !slices.Contains(levels[f], level) {
				levels[f] = append(levels[f], level)
			}
			at += slices.Index(levels[f], level) * []int{6, 2, 1}[f]
		}
		cells[at] = append(cells[at], r.Y)
	}
	find := func(rows []row, term stats.Term) row {
		var names []string
		for _, f := range term.Factors {
			names = append(names, []string{"policy", "load", "capacity"}[f])
		}
		return rows[slices.IndexFunc(rows, func(r row) bool { return r.Term == strings.Join(names, ":") })]
	}
	for shared, rows := range map[bool][]row{false: o.Independent, true: o.Split} {
		for _, term := range cases(t, anova(t, []stats.Factor{{Levels: 3, Within: shared}, {Levels: 3}, {Levels: 2}}, cells)) {
			want := find(rows, term)
			near(t, want.Term+" df", term.DF, want.DF, 0)
			near(t, want.Term+" ss", term.SS, want.SS, 1e-10)
			near(t, want.Term+" F", term.F, want.F, 1e-10)
			near(t, want.Term+" p", term.UncorrectedP, want.P, 1e-10)
			near(t, want.Term+" eta²", term.EtaSquared, want.SS/o.Total, 1e-10)
		}
	}
	// The errors of the separate terms add up to the one that randomised blocks pool.
	terms := anova(t, []stats.Factor{{Levels: 3, Within: true}, {Levels: 3, Within: true}, {Levels: 2, Within: true}}, cells)
	var ss, df float64
	for _, term := range terms {
		ss, df = ss+term.ErrorSS, df+term.ErrorDF
	}
	near(t, "pooled df", df, 153, 0)
	for _, term := range terms {
		near(t, "pooled F", term.SS/term.DF/(ss/df), find(o.Blocks, term).F, 1e-10)
	}
}

func TestMSERMatchesExactArithmetic(t *testing.T) {
	var o struct {
		Series []struct {
			Name    string
			X       []float64
			Results []struct {
				Batch     int `json:"batch_size"`
				Cut       int `json:"truncate_observations"`
				Statistic float64
				Mean      float64 `json:"truncated_mean"`
			}
		}
	}
	oracle(t, "mser.json", &o)
	for _, s := range cases(t, o.Series) {
		for _, want := range s.Results {
			got := stats.MSER(s.X, want.Batch)
			near(t, s.Name+" cut", float64(got.Cut), float64(want.Cut), 0)
			near(t, s.Name+" statistic", got.Statistic, want.Statistic, 1e-10)
			near(t, s.Name+" mean", got.Mean, want.Mean, 1e-10)
			if late, known := map[string]bool{"unstable": true, "step": false, "stationary": false}[s.Name]; known && got.Late != late {
				t.Errorf("%s, batches of %d: Late = %v", s.Name, want.Batch, got.Late)
			}
		}
	}
}

// nist returns the last number on the header line with a label, and the rows of data.
func nist(t *testing.T, name string) (certified func(label string) float64, rows [][]float64) {
	t.Helper()
	data, err := os.ReadFile(testenv.Data(t, filepath.Join("oracles", "nist", name+".dat")))
	if err != nil {
		t.Fatal(err)
	}
	numbers := func(line string) (row []float64) {
		for field := range strings.FieldsSeq(line) {
			if x, err := strconv.ParseFloat(field, 64); err == nil {
				row = append(row, x)
			}
		}
		return row
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	for _, line := range lines[60:] {
		rows = append(rows, numbers(line))
	}
	return func(label string) float64 {
		row := numbers(lines[40+slices.IndexFunc(lines[40:], func(line string) bool { return strings.Contains(line, label) })])
		return row[len(row)-1]
	}, rows
}

// The digits are those that the data allow once they are read as float64, rounded to one decimal.
func TestNIST(t *testing.T) {
	tolerance := func(digits float64) float64 { return math.Pow(10, 0.05-digits) }
	for name, digits := range map[string]float64{
		"SmLs01": 15, "SmLs02": 15, "SmLs03": 15, "SiRstv": 13.1, "AtmWtAg": 10.2,
		"SmLs04": 10.2, "SmLs05": 10.2, "SmLs06": 10.2, "SmLs07": 4.2, "SmLs08": 4.2, "SmLs09": 4.2,
	} {
		certified, rows := nist(t, "anova/"+name)
		groups := make([][]float64, int(rows[len(rows)-1][0]))
		for _, row := range rows {
			groups[int(row[0])-1] = append(groups[int(row[0])-1], row[1])
		}
		near(t, name+" one-way F", stats.OneWay(groups).F, certified("Between"), tolerance(digits))
		near(t, name+" factorial F", anova(t, []stats.Factor{{Levels: len(groups)}}, groups)[0].F, certified("Between"), tolerance(digits))
	}
	for name, digits := range map[string]float64{
		"Lew": 15, "Lottery": 15, "PiDigits": 15, "NumAcc1": 15, "NumAcc2": 15, "Michelso": 13.8, "Mavro": 13.1, "NumAcc3": 9.5, "NumAcc4": 8.3,
	} {
		certified, rows := nist(t, "univariate/"+name)
		x := slices.Concat(rows...)
		near(t, name+" mean", stats.Mean(x), certified("Sample Mean"), 1e-15)
		near(t, name+" sd", math.Sqrt(stats.Variance(x)), certified("Standard Deviation"), tolerance(digits))
	}
}
