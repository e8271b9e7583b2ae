// Package coverage holds, as tests, the study of how often intervals, tests and selections are wrong where the truth
// is known. go test runs a quick version, and just coverage-study the one whose figures are in docs/statistics.md.
package coverage
