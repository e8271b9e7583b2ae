package runner

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"harness/experiments/internal/journal"
	"harness/experiments/study"
	"harness/sim"
	"harness/sim/settings"
)

const maxShards = 100_000

// A Shard is slice Index, from 0, of Count nearly equal slices of a study's runs.
type Shard struct{ Index, Count int }

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	if badIndex != nil || badCount != nil || i < 0 || i >= n || n > maxShards {
		return Shard{}, settings.Errorf("", "the shard %q is not I/N with I from 0 to N-1 and N at most %d; write it as in 0/4", text, maxShards)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Span returns the shard's runs, first to end-1, when all runs are numbered replication × cells + cell.
func (s Shard) Span(runs int) (first, end int) {
	return runs * s.Index / s.Count, runs * (s.Index + 1) / s.Count
}

// RunShard puts one shard's part of the first replications of every cell into the journal.
func (r *Runner) RunShard(ctx context.Context, cells []*study.Cell, metrics []sim.Metric, replications int, shard Shard) error {
	b := newBatch(cells, metrics, 0)
	first, end := shard.Span(len(cells) * replications)
	return r.spread(ctx, "simulating", end-first, len(cells), func(w *worker, task int) error { return r.obtain(w, b, first+task) })
}

// Keys returns the name under which the journal holds each cell's runs.
func Keys(cells []*study.Cell, metrics []sim.Metric) []string {
	var keys []string
	for _, key := range newBatch(cells, metrics, 0).keys {
		keys = append(keys, key.String())
	}
	return keys
}

// Missing lists the runs that the journal in dir lacks, numbered as for [Shard.Span], given the [Keys] of the cells.
func Missing(dir string, keys []string, replications int) ([]int, error) {
	j := journal.New(dir, false)
	parsed := make([]journal.Key, len(keys))
	for i, key := range keys {
		parsed[i] = journal.ParseKey(key)
	}
	var missing []int
	for run := range len(keys) * replications {
		stored, err := j.Find(parsed[run%len(keys)], run/len(keys))
		if err != nil {
			return nil, err
		}
		if stored == nil {
			missing = append(missing, run)
		}
	}
	return missing, nil
}
