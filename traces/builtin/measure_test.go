package builtin

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"flag"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"harness/stats"
	"harness/stats/testenv"
	"harness/traces"
)

var update = flag.Bool("update", false, "write the profiles measured on the real traces")

func TestProfilesAreThoseOfTheRealTraces(t *testing.T) {
	week := realBurstGPT(t)
	burst := measureLengths(week, 8, []float64{0, .001, .005, .01, .025, .05, .1, .15, .2, .25, .3, .35, .4, .45, .5,
		.55, .6, .65, .7, .75, .8, .85, .9, .925, .95, .965, .98, .99, .995, .998, .999, .9995, .9999, 1})
	burst.Source = "The first seven days of BurstGPT_1 without failed requests. Yuxin Wang et al., KDD 2025, HPMLL/BurstGPT, CC BY 4.0."
	measureTimes(burst, week)
	matchWork(burst, week)

	share := measureLengths(realShareGPT(t), 4, []float64{0, .02, .05, .1, .2, .3, .4, .5, .6, .7, .8, .9, .95, .98, 1})
	share.Source = "300 ShareGPT requests in Llama tokens. KAIST CASYS, casys-kaist/LLMServingSim at 9e3f0ece, MIT."
	share.Requests = 20000

	for file, p := range map[string]*profile{"burstgpt.json": burst, "sharegpt.json": share} {
		measured, err := json.MarshalIndent(p, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		measured = regexp.MustCompile(`\n +([-\d])`).ReplaceAll(measured, []byte(" $1")) // a list to a line
		measured = append(regexp.MustCompile(`(\d)\n +\]`).ReplaceAll(measured, []byte("$1 ]")), '\n')
		if *update {
			if err := os.WriteFile(file, measured, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if stored, _ := profiles.ReadFile(file); !bytes.Equal(stored, measured) {
			t.Errorf("%s is not what the real trace gives; run with -update", file)
		}
	}
}

func measureLengths(t *traces.Table, bands int, probabilities []float64) *profile {
	p := &profile{FormatVersion: 1, Requests: t.Len(), Probabilities: probabilities}
	p.Output = p.knots(floats(t.Output), 1)
	rows := order(floats(t.Output))
	for band := range bands {
		var inputs []float64
		for _, row := range rows[band*len(rows)/bands : (band+1)*len(rows)/bands] {
			inputs = append(inputs, float64(t.Input[row]))
		}
		p.Input = append(p.Input, p.knots(inputs, 1))
	}
	return p
}

func measureTimes(p *profile, t *traces.Table) {
	part := func(row int) int { return int(t.Arrival[row] / quarter) }
	p.Counts = make([]int, part(t.Len()-1)+1)
	p.Levels = make([]float64, len(p.Counts))
	score := normalScores(floats(t.Output))
	for row := range t.Len() {
		p.Counts[part(row)]++
		p.Levels[part(row)] += score[row]
	}
	for q := range p.Counts {
		p.Levels[q] = round(p.Levels[q]/float64(max(p.Counts[q], 1)), 100)
	}
	var gaps []float64
	for row := range t.Len() {
		score[row] -= p.Levels[part(row)]
		if row > 0 && part(row) == part(row-1) {
			gaps = append(gaps, (t.Arrival[row]-t.Arrival[row-1])*float64(p.Counts[part(row)])/quarter)
		}
	}
	p.OutputMemory = round(lagOne(score), 1000)
	p.Gap = p.knots(gaps, 1000)
	p.GapMemory = round(lagOne(normalScores(gaps)), 1000)
}

// matchWork moves each quarter's score until it has the real mean output. Waiting follows the tokens asked
// for, and a quarter's mean score alone does not fix those. Quarters with a handful of requests stay as measured.
func matchWork(p *profile, t *traces.Table) {
	spread := stat.StdDev(floats(t.Output), nil)
	for range 10 {
		got, want := floats(p.generate().Output), floats(t.Output)
		for q, n := range p.Counts {
			if n >= 10 {
				p.Levels[q] = round(p.Levels[q]+(stats.Mean(want[:n])-stats.Mean(got[:n]))/spread, 100)
			}
			got, want = got[n:], want[n:]
		}
	}
}

func (p *profile) knots(values []float64, perUnit float64) (knots []float64) {
	sorted := slices.Sorted(slices.Values(values))
	for _, u := range p.Probabilities {
		knots = append(knots, round(stats.Quantile(sorted, u), perUnit))
	}
	return knots
}

// normalScores gives equal values the score of their middle rank.
func normalScores(values []float64) []float64 {
	sorted, score := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, x := range values {
		below, _ := slices.BinarySearch(sorted, x)
		through, _ := slices.BinarySearch(sorted, math.Nextafter(x, math.Inf(1)))
		score[i] = mathext.NormalQuantile(float64(below+through) / float64(2*len(values)))
	}
	return score
}

func order(values []float64) []int {
	rows := make([]int, len(values))
	for i := range rows {
		rows[i] = i
	}
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return rows
}

func lagOne(x []float64) float64 { return stat.Correlation(x[1:], x[:len(x)-1], nil) }

func round(x, perUnit float64) float64 { return float64(int64(math.Round(x*perUnit))) / perUnit }

func floats(counts []int32) (x []float64) {
	for _, c := range counts {
		x = append(x, float64(c))
	}
	return x
}

func realBurstGPT(t *testing.T) *traces.Table {
	data, err := os.ReadFile(testenv.Data(t, "traces/BurstGPT_1_first7days.csv"))
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	table := new(traces.Table)
	for _, record := range records[1:] {
		number := func(column string) int32 {
			n, err := strconv.Atoi(record[slices.Index(records[0], column)])
			if err != nil {
				t.Fatal(err)
			}
			return int32(n)
		}
		if output := number("Response tokens"); output > 0 {
			table.Arrival = append(table.Arrival, float64(number("Timestamp")))
			table.Input, table.Output = append(table.Input, number("Request tokens")), append(table.Output, output)
		}
	}
	return table
}

func realShareGPT(t *testing.T) *traces.Table {
	data, err := os.ReadFile(testenv.Data(t, "traces/llmservingsim_sharegpt_lengths.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	table := new(traces.Table)
	for line := range bytes.Lines(data) {
		var row map[string]int64
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		table.Input, table.Output = append(table.Input, int32(row["input_toks"])), append(table.Output, int32(row["output_toks"]))
	}
	return table
}
