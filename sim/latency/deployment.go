package latency

import (
	"cmp"

	"harness/sim/settings"
	"harness/stats"
)

// A Deployment is a language model on the GPUs of one replica.
type Deployment struct {
	GPU            GPU          `yaml:"gpu" doc:"The GPU: a built-in name, or its figures."`
	Model          Architecture `yaml:"model" doc:"The language model: a built-in name, {config: config.json}, or its sizes."`
	TensorParallel int          `yaml:"tensor_parallel_size" min:"1" max:"1024" default:"1" doc:"GPUs that share one replica's weights."`
	Precision      string       `yaml:"precision" enum:"bf16,fp16,fp8,int8,int4" default:"bf16, or what config.json says" doc:"How the layers' weights are stored."`
	KVPrecision    string       `yaml:"kv_cache_dtype" enum:"auto,fp8" default:"auto" doc:"How the KV cache is stored; auto is 16 bits."`
	ReservedGiB    float64      `yaml:"reserved_gib" above:"0" default:"1.5" doc:"GiB on each GPU for activations, CUDA graphs and the runtime."`
}

// deployment is a Deployment with names looked up and defaults applied. Its GPU or Model may be absent.
type deployment struct {
	Deployment
	doubts []stats.Warning
}

// Expand returns d with built-in names and the config.json replaced by their figures, so that it needs no other file.
func (d Deployment) Expand(readFile func(path string) ([]byte, error)) (Deployment, error) {
	if d == (Deployment{}) {
		return d, nil
	}
	resolved, err := d.resolve(readFile)
	return resolved.Deployment, err
}

func (d Deployment) resolve(readFile func(string) ([]byte, error)) (r deployment, err error) {
	if d.GPU, err = d.GPU.resolve(); err != nil {
		return r, settings.Under("gpu", err)
	}
	if path := d.Model.Config; path != "" {
		data, err := read(readFile, "model.config", path)
		if err != nil {
			return r, err
		}
		hub, err := parseHubConfig(path, data)
		if err != nil {
			return r, err
		}
		if d.Precision = cmp.Or(d.Precision, hub.precision()); d.Precision == "" {
			return r, settings.Errorf("precision", "the quantization_config of %s is not recognised; set the precision yourself", path)
		}
		d.Model, r.doubts = d.Model.over(hub.architecture(path)), hub.doubts()
	} else if known, ok := builtinArchitecture(d.Model.Name); ok {
		d.Model.Name = known.Name
		d.Model = d.Model.over(known)
	}
	d.TensorParallel, d.Precision = cmp.Or(d.TensorParallel, 1), cmp.Or(d.Precision, "bf16")
	d.KVPrecision, d.ReservedGiB = cmp.Or(d.KVPrecision, "auto"), cmp.Or(d.ReservedGiB, reservedGiB)
	switch {
	case weightBytes(d.Precision) == 0:
		return r, settings.Unknown("precision", "precision", d.Precision, []string{"bf16", "fp16", "fp8", "int8", "int4"})
	case d.KVPrecision != "auto" && d.KVPrecision != "fp8":
		return r, settings.Unknown("kv_cache_dtype", "precision", d.KVPrecision, []string{"auto", "fp8"})
	case d.TensorParallel < 0:
		return r, settings.Errorf("tensor_parallel_size", "is negative; give the GPUs per replica")
	}
	if d.Model != (Architecture{}) {
		if d.Model, err = d.Model.complete(); err != nil {
			return r, settings.Under("model", err)
		}
		if heads, n := d.Model.KVHeads, d.TensorParallel; d.Model.Heads%n != 0 || (heads%n != 0 && n%heads != 0) {
			return r, settings.Errorf("tensor_parallel_size", "%d GPUs cannot share the %d heads and %d KV heads of %s evenly; choose a divisor of the KV heads",
				n, d.Model.Heads, heads, d.Model.Name)
		}
		if d.GPU != (GPU{}) && d.GPU.MemoryGiB <= 0 {
			return r, settings.Errorf("gpu.memory_gib", "is missing; %q is not built in, so give its tflops, memory_gib and memory_gb_per_s", d.GPU.Name)
		}
	}
	r.Deployment = d
	return r, nil
}

// amended adds a study's keys to the deployment that a calibration was measured on. What decides the step times cannot
// change, since the calibration would not follow.
func (d Deployment) amended(by Deployment) (Deployment, error) {
	if d == (Deployment{}) {
		return by, nil
	}
	for _, k := range []struct {
		key     string
		differs bool
	}{
		{"gpu", d.GPU.Name != "" && by.GPU.Name != "" && plain(by.GPU.Name) != plain(d.GPU.Name) || by.GPU.TFLOPS+by.GPU.TFLOPS8+by.GPU.Bandwidth+by.GPU.Link > 0},
		{"model", d.Model != Architecture{} && by.Model != Architecture{} && by.Model != Architecture{Name: d.Model.Name}},
		{"tensor_parallel_size", by.TensorParallel != 0 && by.TensorParallel != cmp.Or(d.TensorParallel, 1)},
		{"precision", by.Precision != "" && by.Precision != cmp.Or(d.Precision, "bf16")},
		{"kv_cache_dtype", by.KVPrecision != "" && by.KVPrecision != cmp.Or(d.KVPrecision, "auto")},
	} {
		if k.differs {
			return d, settings.Errorf(k.key, "differs from what the calibration was measured on, and its step times would not follow; "+
				"remove this key, or remove the calibration to use the roofline")
		}
	}
	d.GPU, d.Model, d.ReservedGiB = by.GPU.over(d.GPU), cmp.Or(d.Model, by.Model), cmp.Or(by.ReservedGiB, d.ReservedGiB)
	return d, nil
}

func (d deployment) hardware() Hardware {
	g := d.GPU
	return Hardware{GPU: g.Name, Count: d.TensorParallel, MemoryGiB: g.MemoryGiB, IdleWatts: g.IdleWatts, PeakWatts: g.PeakWatts, PricePerHour: g.PricePerHour}
}

// weightBytes returns the bytes per weight of a layer, or 0 for an unknown precision.
func weightBytes(precision string) float64 {
	switch precision {
	case "bf16", "fp16":
		return 2
	case "fp8", "int8":
		return 1
	case "int4":
		return (4 + 20.0/128) / 8 // a 16-bit scale and a 4-bit zero for every 128 weights
	}
	return 0
}

// kvBytes returns the KV cache of one token on one GPU. With more GPUs than KV heads, each keeps a copy of one head.
func (d deployment) kvBytes() float64 {
	value := 2.0
	if d.KVPrecision == "fp8" {
		value = 1
	}
	return 2 * float64(d.Model.Layers) * float64(max(1, d.Model.KVHeads/d.TensorParallel)) * float64(d.Model.HeadDim) * value
}
