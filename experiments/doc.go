// Package experiments holds one function for each kind of experiment. Each returns a [report.Document]: the answer in
// words, tables and descriptions of figures, which package report renders.
//
// A program runs a study in three steps:
//
//	s, err := study.Load("study.yaml", study.Options{})
//	d, err := experiments.Factorial(ctx, s, runner.New(runner.Options{}))
//	err = report.Write("results", d, report.Options{})
package experiments
