// Package fleet simulates many engine replicas on one clock. A request passes a cap on requests in flight, may wait in
// the gateway's queue, and is sent by a [Router] to one replica of the pool that serves its model. An autoscaler may
// change the size of each pool. A [Fleet] is a [harness/sim.System]; an [Observer] watches its runs.
//
// Things that happen at one instant happen in this order: steps end, replicas start and stop, time-outs expire,
// metrics are read, autoscalers act, requests arrive, and then batches are composed.
package fleet
