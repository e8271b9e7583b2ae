// Package closedform sets the closed forms of queueing theory beside a study, and checks the simulator against them.
package closedform
