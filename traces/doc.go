// Package traces holds a trace of LLM requests as a [Table], and the [Options] that say how to read and filter one.
// It opens no files: package tracefile reads and writes them.
package traces
