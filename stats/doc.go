// Package stats holds the intervals, tests and selection procedures. It sees numbers only.
package stats
