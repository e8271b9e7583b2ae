package study

import (
	"os"

	"harness/sim"
	"harness/sim/engine"
	"harness/sim/queue"
	"harness/sim/settings"
)

// system returns the simulated system of a cell, and a key that covers everything that its behaviour depends on.
func (p *parts) system(c *Config) (sim.System, string, error) {
	written := keyOf(c.Queue, c.Engine)
	if known, ok := p.systems[written]; ok {
		return known.system, known.key, nil
	}
	system, resolved, err := p.newSystem(c)
	if err != nil {
		return nil, "", err
	}
	if err := p.identifyProgram(); err != nil {
		return nil, "", err
	}
	known := keyedSystem{system, checksum([]byte(written + resolved + p.program))}
	p.systems[written] = known
	return known.system, known.key, nil
}

// newSystem also returns, as text, what the system took from files and presets.
func (p *parts) newSystem(c *Config) (system sim.System, resolved string, err error) {
	switch {
	case c.Queue != nil && c.Engine != nil:
		return nil, "", settings.Errorf("engine", "a study has either queue or engine; remove one")
	case c.Queue != nil:
		q, err := queue.New(*c.Queue, p.options.QueuePolicies)
		return q, "", settings.Under("queue", err)
	case c.Engine == nil:
		return nil, "", settings.Errorf("", "the study has nothing to simulate; add a queue or an engine section, as in the files of harness init")
	}
	readFile := func(path string) ([]byte, error) {
		data, err := p.readFile(path)
		resolved += p.sums[path]
		return data, err
	}
	e, err := engine.New(*c.Engine, engine.Environment{ReadFile: readFile, Policies: p.options.EnginePolicies})
	if err != nil {
		return nil, "", settings.Under("engine", err)
	}
	return e, resolved + keyOf(e.Latency().Coefficients), nil
}

// identifyProgram ties runs to this very executable when it brings policies of its own, since their code may change
// while their names stay.
func (p *parts) identifyProgram() error {
	if p.program != "" || len(p.options.QueuePolicies)+len(p.options.EnginePolicies) == 0 {
		return nil
	}
	path, err := os.Executable()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	p.program = checksum(data)
	return err
}
