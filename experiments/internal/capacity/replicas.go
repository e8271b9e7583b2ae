package capacity

import (
	"context"

	"harness/experiments/study"
)

func ReplicasKey(c *study.Cell) string { return "queue.servers" }

func unhindered(c *study.Cell) []string { return nil }

func (s *Search) replicaSpan(ctx context.Context) (span, error) { return span{1024, 1, 1}, nil }
