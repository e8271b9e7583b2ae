package stats_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"harness/stats"
)

func anova(t *testing.T, design []stats.Factor, cells [][]float64) []stats.Term {
	t.Helper()
	terms, err := stats.ANOVA(design, cells)
	if err != nil {
		t.Fatal(err)
	}
	return terms
}

func normals(rng *rand.Rand, n int, mean, sd float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = mean + sd*rng.NormFloat64()
	}
	return x
}

// projection builds a term's projection as a Kronecker product of centring and averaging matrices.
func projection(design []stats.Factor, term []int) *mat.Dense {
	p := mat.NewDense(1, 1, []float64{1})
	for f, factor := range design {
		part := mat.NewDense(factor.Levels, factor.Levels, nil)
		part.Apply(func(i, j int, _ float64) float64 {
			share := 1 / float64(factor.Levels)
			if !slices.Contains(term, f) {
				return share
			} else if i == j {
				return 1 - share
			}
			return -share
		}, part)
		var next mat.Dense
		next.Kronecker(p, part)
		p = &next
	}
	return p
}

// boxTest is the textbook form: F = m'Tm / tr(TV), with tr(TV)²/tr(TVTV) degrees of freedom.
func boxTest(p *mat.Dense, cells [][]float64, v mat.Matrix) (f, df float64) {
	means := mat.NewVecDense(len(cells), nil)
	for c, cell := range cells {
		means.SetVec(c, stat.Mean(cell, nil))
	}
	var tv, square mat.Dense
	tv.Mul(p, v)
	square.Mul(&tv, &tv)
	return mat.Inner(means, p, means) / tv.Trace(), tv.Trace() * tv.Trace() / square.Trace()
}

func TestRepeatedMeasuresMatchTheMatrixForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	design := []stats.Factor{{Levels: 3, Within: true}, {Levels: 4, Within: true}, {Levels: 2, Within: true}}
	for _, n := range []int{4, 12} { // fewer and more replications than a term has contrasts
		cells, data := make([][]float64, 24), mat.NewDense(n, 24, nil)
		for c := range cells {
			cells[c] = normals(rng, n, float64(c%5), float64(1+c))
			data.SetCol(c, cells[c])
		}
		var v mat.SymDense
		stat.CovarianceMatrix(&v, data, nil)
		v.ScaleSym(1/float64(n), &v)
		for _, term := range anova(t, design, cells) {
			f, df := boxTest(projection(design, term.Factors), cells, &v)
			near(t, "F", term.F, f, 1e-10)
			near(t, "epsilon", term.Epsilon, df/term.DF, 1e-10)
			near(t, "p", term.P, stats.FTail(f, df, df*float64(n-1)), 1e-10)
		}
	}
}

func TestUnequalGroupsMatchRegressionAndBox(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	design := []stats.Factor{{Levels: 3}, {Levels: 4}}
	cells, v := make([][]float64, 12), mat.NewDiagDense(12, nil)
	var y []float64
	var rows [][]float64 // effect coding: intercept, 2 for a, 3 for b, 6 for a:b
	code := func(level, levels int) []float64 {
		if level == levels-1 {
			return slices.Repeat([]float64{-1}, levels-1)
		}
		x := make([]float64, levels-1)
		x[level] = 1
		return x
	}
	for c := range cells {
		cells[c] = normals(rng, 2+rng.IntN(7), float64(c%3), float64(1+c%4))
		v.SetDiag(c, stat.Variance(cells[c], nil)/float64(len(cells[c])))
		a, b := code(c/4, 3), code(c%4, 4)
		row := slices.Concat([]float64{1}, a, b)
		for i := range 6 {
			row = append(row, a[i/3]*b[i%3])
		}
		y, rows = append(y, cells[c]...), append(rows, slices.Repeat([][]float64{row}, len(cells[c]))...)
	}
	residualWithout := func(from, to int) float64 {
		x := mat.NewDense(len(y), 12-(to-from), nil)
		for i, row := range rows {
			x.SetRow(i, slices.Concat(row[:from], row[to:]))
		}
		var beta, e mat.VecDense
		if err := beta.SolveVec(x, mat.NewVecDense(len(y), y)); err != nil {
			t.Fatal(err)
		}
		e.MulVec(x, &beta)
		e.SubVec(&e, mat.NewVecDense(len(y), y))
		return mat.Dot(&e, &e)
	}
	for i, term := range anova(t, design, cells) {
		ends := []int{1, 3, 6, 12}
		near(t, "type III ss", term.SS, residualWithout(ends[i], ends[i+1])-residualWithout(0, 0), 1e-10)
		near(t, "error ss", term.ErrorSS, residualWithout(0, 0), 1e-10)
		f, df := boxTest(projection(design, term.Factors), cells, v)
		var spread float64
		for c, cell := range cells {
			spread += v.At(c, c) * v.At(c, c) / float64(len(cell)-1)
		}
		near(t, "robust p", term.RobustP, stats.FTail(f, df, v.Trace()*v.Trace()/spread), 1e-10)
	}
}

func TestTwoLevelsAreTheTTests(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	cells := [][]float64{normals(rng, 7, 0, 1), normals(rng, 7, 1, 3)}
	for within, want := range map[bool]stats.Estimate{true: stats.Paired(cells[1], cells[0]), false: stats.Welch(cells[1], cells[0])} {
		term := anova(t, []stats.Factor{{Levels: 1}, {Levels: 2, Within: within}}, cells)[0]
		near(t, "p", term.RobustP, want.P(), 1e-12)
		near(t, "effect", term.Effect.Value, want.Value, 1e-12)
		near(t, "effect's p", term.Effect.P(), want.P(), 1e-12)
	}
}

func TestAFactorThatChangesNothingHasNoEffect(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	var cells [][]float64
	for range 3 {
		cells = append(cells, slices.Repeat([][]float64{normals(rng, 10, 1e3/3, 0.1)}, 5)...)
	}
	for _, term := range anova(t, []stats.Factor{{Levels: 3, Within: true}, {Levels: 5, Within: true}}, cells)[1:] {
		if term.SS != 0 || term.F != 0 || term.P != 1 || term.RobustP != 1 || term.PartialEtaSquared != 0 {
			t.Errorf("got %+v, want no effect", term)
		}
	}
}

func TestOneReplicationGivesSumsOfSquaresOnly(t *testing.T) {
	terms := anova(t, []stats.Factor{{Levels: 2, Within: true}, {Levels: 2}}, [][]float64{{1}, {2}, {5}, {6}})
	for i, term := range terms {
		near(t, "ss", term.SS, []float64{16, 1, 0}[i], 1e-12)
		if !math.IsNaN(term.P) || !math.IsNaN(term.RobustP) || !math.IsNaN(term.Effect.P()) {
			t.Errorf("got a test without replication: %+v", term)
		}
	}
}

func TestANOVARefusesWhatItCannotAnalyse(t *testing.T) {
	for name, cells := range map[string][][]float64{
		"too few cells": {{1, 2}}, "too many": {{1}, {2}, {3}}, "ragged pairs": {{1, 2}, {1}}, "empty": {{}, {}}, "NaN": {{1, 2}, {1, math.NaN()}},
	} {
		if _, err := stats.ANOVA([]stats.Factor{{Levels: 2, Within: true}}, cells); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
