// Package engine simulates one replica of a token-level LLM server: vLLM's schedulers, its paged KV cache and its
// prefix cache. An [Engine] is the configured system, and plays whole workloads. A [Replica] is one running copy,
// which a fleet or a live exporter drives request by request. An [Observer] watches either, and a [Policy] orders the
// waiting queue.
//
// Cost grows with scheduling events, not with tokens. Requests that decode in every step are kept as one group
// (cruise.go), and a stretch of steps in which nothing else happens is summed at once (jump.go). The tests hold all of
// this equal to a plain engine that walks every request and block in every step.
package engine
