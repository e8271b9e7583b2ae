// Package tracereport describes a trace, and ranks the distributions that fit its gaps and lengths.
package tracereport
