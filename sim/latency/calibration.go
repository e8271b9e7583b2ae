package latency

import (
	"embed"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"harness/sim/settings"
)

// FormatVersion is the version of latency.yaml that this package writes and reads.
const FormatVersion = 1

// A Calibration is the content of a latency.yaml: step times fitted to measured runs.
type Calibration struct {
	FormatVersion     int          `yaml:"format_version" doc:"The version of this file's format."`
	Coefficients      Coefficients `yaml:"coefficients" doc:"The fitted step times."`
	Covered           *Range       `yaml:"covered" doc:"The largest steps among those fitted."`
	Hardware          Deployment   `yaml:"hardware" doc:"What the runs were measured on, if known."`
	KVCacheTokens     int          `yaml:"kv_cache_tokens" min:"0" doc:"The KV pool of the measured server, in tokens."`
	MemoryUtilization float64      `yaml:"gpu_memory_utilization" above:"0" max:"1" default:"0.9" doc:"The measured server's setting, which gave that pool."`
	Errors            []RunError   `yaml:"errors" doc:"How well each measured run is reproduced."`
	Warnings          []Caveat     `yaml:"warnings" doc:"Doubts that every result from these step times carries."`
}

// A RunError says how far a simulation is from one measured run. Each error is a fraction: the mean absolute relative
// error of the mean, median, p90, p95 and p99.
type RunError struct {
	Run      string  `yaml:"run" doc:"The name of the measured run."`
	Requests int     `yaml:"requests" min:"0" doc:"Requests in the run."`
	Holdout  float64 `yaml:"holdout" min:"0" below:"1" doc:"Share of the requests that had not finished when the fitted data ends."`
	TTFT     float64 `yaml:"ttft" min:"0" doc:"Error of the time to first token."`
	TPOT     float64 `yaml:"tpot" min:"0" doc:"Error of the time per output token."`
	E2E      float64 `yaml:"e2e" min:"0" doc:"Error of the end-to-end latency."`
	Overall  float64 `yaml:"overall" min:"0" doc:"Error over all 15 figures."`
}

// A Caveat is a stats.Warning as latency.yaml stores it.
type Caveat struct {
	Code   string `yaml:"code" doc:"A stable name for scripts."`
	Detail string `yaml:"detail" doc:"What is in doubt."`
	Remedy string `yaml:"remedy" doc:"What would settle it."`
}

// ParseCalibration reads a latency.yaml, given as UTF-8. The name is for its errors.
func ParseCalibration(name string, data []byte) (*Calibration, error) {
	var c Calibration
	err := settings.Decode(name, data, &c)
	if err != nil { // a later format may have other keys: its version is the better message
		var head struct {
			Version int `yaml:"format_version"`
		}
		if len(data) > 1<<16 || yaml.Unmarshal(data, &head) != nil || head.Version <= FormatVersion {
			return nil, err
		}
		c.FormatVersion = head.Version
	}
	switch {
	case c.FormatVersion > FormatVersion:
		return nil, &settings.Error{Where: name, Key: "format_version", Problem: "is newer than this program reads; upgrade harness, or calibrate again"}
	case c.FormatVersion < 1:
		return nil, &settings.Error{Where: name, Key: "format_version", Problem: "is missing; give a latency.yaml written by `harness calibrate`"}
	}
	if err := c.Coefficients.check(); err != nil {
		return nil, &settings.Error{Where: name, Problem: "coefficients." + err.Error()}
	}
	return &c, nil
}

// YAML returns the text of a latency.yaml, in the current format.
func (c Calibration) YAML() ([]byte, error) {
	c.FormatVersion = FormatVersion
	var node yaml.Node
	if err := node.Encode(settings.Plain(c)); err != nil {
		return nil, err
	}
	arrange(&node, settings.Keys[Calibration]())
	text, err := yaml.Dump(&node, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte("# Step times fitted by `harness calibrate`. In a study: engine.latency: PATH\n"), text...), err
}

// arrange puts the keys of every mapping in the order in which they are declared.
func arrange(n *yaml.Node, keys []settings.Key) {
	if n.Kind == yaml.MappingNode {
		place := func(pair []*yaml.Node) int {
			return slices.IndexFunc(keys, func(k settings.Key) bool { return strings.HasSuffix("."+k.Name, "."+pair[0].Value) })
		}
		pairs := slices.Collect(slices.Chunk(n.Content, 2))
		slices.SortStableFunc(pairs, func(a, b []*yaml.Node) int { return place(a) - place(b) })
		n.Content = slices.Concat(pairs...)
	}
	for _, child := range n.Content {
		arrange(child, keys)
	}
}

//go:embed presets
var presets embed.FS

// Presets returns the names of the calibrations that come with the program.
func Presets() []string {
	entries, _ := presets.ReadDir("presets") // embedded, so it cannot fail
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".yaml"); ok {
			names = append(names, name)
		}
	}
	return names
}

// Preset returns one of [Presets]. It leaves out the cold start, which says nothing about the GPU or the model.
func Preset(name string) (*Calibration, error) {
	if !slices.Contains(Presets(), name) {
		return nil, settings.Unknown("preset", "preset", name, Presets())
	}
	data, err := presets.ReadFile(path.Join("presets", name+".yaml"))
	if err != nil {
		return nil, err
	}
	c, err := ParseCalibration("preset:"+name, data)
	if err == nil {
		c.Coefficients.ColdStart = 0
	}
	return c, err
}

// presetHint improves the error for a file that could not be read, if its name is that of a preset.
func presetHint(file string, err error) error {
	if name := filepath.Base(file); slices.Contains(Presets(), name) {
		return settings.Errorf("file", "there is no file %s; for the preset, write preset:%s", name, name)
	}
	return err
}
