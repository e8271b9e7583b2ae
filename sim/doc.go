// Package sim is the vocabulary that every simulator shares: the workload that goes in, the outcomes that come out,
// and the random streams. Nothing here or below opens a file, reads a clock or keeps global state, so a run is a pure
// function of its settings, seed and replication.
package sim
