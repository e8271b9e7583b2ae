package experiments

import (
	"context"
	"net"
	"time"

	"harness/experiments/internal/monitoring"
	"harness/experiments/report"
	"harness/experiments/study"
	"harness/sim/telemetry"
)

// An Objective replaces that of a study. A field that is zero leaves the study's value.
type Objective struct {
	TTFT   float64 // seconds
	Target float64 // the share of first tokens that must come within them
}

// RulesOptions choose what [MetricsRules] writes.
type RulesOptions struct {
	Objective
	Names telemetry.Names
}

// MetricsRules writes recording rules, alerts and a dashboard. It simulates nothing, and the study may be nil.
func MetricsRules(s *study.Study, o RulesOptions) (*report.Document, error) {
	return monitoring.Rules(s, monitoring.RulesOptions{Objective: monitoring.Objective(o.Objective), Names: o.Names})
}

// MetricsAudit plays one run of a study's base settings, and sets what a dashboard and its alerts would show beside the truth.
func MetricsAudit(ctx context.Context, s *study.Study, o Objective) (*report.Document, error) {
	return monitoring.Audit(ctx, s, monitoring.Objective(o))
}

// ExportOptions choose how [MetricsExport] writes a run.
type ExportOptions struct {
	Names telemetry.Names
	Start time.Time // of the run; whole seconds count
}

// MetricsExport plays one run of a study's base settings, and gives its scrapes as metrics.om.
func MetricsExport(ctx context.Context, s *study.Study, o ExportOptions) (*report.Document, error) {
	return monitoring.Export(ctx, s, monitoring.ExportOptions(o))
}

// PlaybackOptions choose how a study is played.
type PlaybackOptions struct {
	Names telemetry.Names
	Speed float64 // simulated seconds per second
	Loop  bool    // go on with one replication after another

	// Notify, if set, is given a sentence when the run ends or falls behind the clock.
	Notify func(text string)
}

// A Playback plays a study's base settings against the clock, as a server that Prometheus can scrape. It holds one run's
// requests and the current value of each series, however long it plays.
type Playback struct{ server *monitoring.Playback }

// NewPlayback checks a study and draws its first run.
func NewPlayback(ctx context.Context, s *study.Study, o PlaybackOptions) (*Playback, error) {
	server, err := monitoring.NewPlayback(ctx, s, monitoring.PlaybackOptions(o))
	if err != nil {
		return nil, err
	}
	return &Playback{server}, nil
}

// About returns a document with the doubts about the study.
func (p *Playback) About() *report.Document { return p.server.About() }

// Serve, which is called once, plays the study and answers /metrics until the context ends, which is no error. It closes the listener.
func (p *Playback) Serve(ctx context.Context, listener net.Listener) error {
	return p.server.Serve(ctx, listener)
}
