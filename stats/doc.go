// Package stats holds the intervals, tests and selection procedures. It sees numbers only.
//
// Samples hold independent observations: one value per replication, never one per request. A figure that a sample
// cannot support, such as the interval of one observation, is NaN. A NaN in a sample makes the result NaN.
package stats
