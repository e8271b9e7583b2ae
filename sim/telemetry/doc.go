// Package telemetry shows a simulated engine or fleet as Prometheus sees real vLLM servers.
//
// An [Exporter] plays runs and keeps vLLM's metrics. [Rules] are the recording rules, alerts and dashboard for one
// objective. [Rules.Audit] evaluates them on a run as Prometheus would, and sets the truth beside them. [Watch] adds
// the time until an alert fires to the metrics of a system.
//
// Names, labels, buckets and the moments of observation follow vLLM (Apache-2.0). The choice of rules and panels
// follows k8s-ai-observability by Chris Adkin (MIT).
package telemetry
