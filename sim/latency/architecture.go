package latency

import (
	"cmp"
	"path"
	"strings"

	"harness/sim/settings"
)

// An Architecture is the shape of a decoder-only transformer with full attention and gated MLPs. With a built-in name
// or a config.json, the sizes that are given replace those from there.
type Architecture struct {
	Name   string `yaml:"name,shorthand" names:"llama-2-7b,llama-3.1-8b,llama-3.1-70b,llama-3.3-70b,qwen2.5-7b,qwen3-32b,qwen3-30b-a3b" doc:"A built-in model, or a label for your own."`
	Config string `yaml:"config" path:"true" doc:"The model's Hugging Face config.json."`

	Layers         int  `yaml:"layers" min:"1" max:"10000" doc:"Transformer layers."`
	Hidden         int  `yaml:"hidden_size" min:"1" max:"10000000" doc:"Width of the residual stream."`
	Heads          int  `yaml:"heads" min:"1" max:"100000" doc:"Attention heads."`
	KVHeads        int  `yaml:"kv_heads" min:"1" max:"100000" default:"heads" doc:"Key and value heads."`
	HeadDim        int  `yaml:"head_dim" min:"1" max:"10000000" default:"hidden_size / heads" doc:"Width of one head."`
	Intermediate   int  `yaml:"intermediate_size" min:"1" max:"10000000" doc:"Width of the MLP, or of one expert."`
	Vocabulary     int  `yaml:"vocab_size" min:"1" max:"100000000" doc:"Tokens in the vocabulary."`
	Experts        int  `yaml:"experts" min:"1" max:"100000" default:"a dense model" doc:"Experts in each layer."`
	ActiveExperts  int  `yaml:"experts_per_token" min:"1" max:"100000" doc:"Experts that each token uses."`
	TiedEmbeddings bool `yaml:"tied_embeddings" doc:"The input and output embeddings are one matrix."`
	MaxContext     int  `yaml:"max_context" min:"1" default:"unknown" doc:"The longest sequence in tokens."`
}

func builtinArchitectures() []Architecture {
	dense := func(name string, layers, hidden, heads, kvHeads, intermediate, vocabulary, context int) Architecture {
		return Architecture{
			Name: name, Layers: layers, Hidden: hidden, Heads: heads, KVHeads: kvHeads, HeadDim: 128,
			Intermediate: intermediate, Vocabulary: vocabulary, MaxContext: context,
		}
	}
	mixture := dense("qwen3-30b-a3b", 48, 2048, 32, 4, 768, 151936, 40960)
	mixture.Experts, mixture.ActiveExperts = 128, 8
	return []Architecture{
		dense("llama-2-7b", 32, 4096, 32, 32, 11008, 32000, 4096),
		dense("llama-3.1-8b", 32, 4096, 32, 8, 14336, 128256, 131072),
		dense("llama-3.1-70b", 80, 8192, 64, 8, 28672, 128256, 131072),
		dense("llama-3.3-70b", 80, 8192, 64, 8, 28672, 128256, 131072),
		dense("qwen2.5-7b", 28, 3584, 28, 4, 18944, 152064, 32768),
		dense("qwen3-32b", 64, 5120, 64, 8, 25600, 151936, 40960),
		mixture,
	}
}

// Architectures returns the names of the built-in language models.
func Architectures() []string {
	var names []string
	for _, a := range builtinArchitectures() {
		names = append(names, a.Name)
	}
	return names
}

// builtinArchitecture also takes a Hugging Face id such as meta-llama/Llama-3.1-8B-Instruct.
func builtinArchitecture(name string) (Architecture, bool) {
	name = strings.TrimPrefix(plain(path.Base(name)), "meta")
	for _, suffix := range []string{"hf", "instruct", "chat"} {
		name = strings.TrimSuffix(name, suffix)
	}
	for _, known := range builtinArchitectures() {
		if plain(known.Name) == name {
			return known, true
		}
	}
	return Architecture{}, false
}

// over returns a with base's values for the sizes that it leaves out.
func (a Architecture) over(base Architecture) Architecture {
	return Architecture{
		Name: cmp.Or(a.Name, base.Name), Layers: cmp.Or(a.Layers, base.Layers), Hidden: cmp.Or(a.Hidden, base.Hidden),
		Heads: cmp.Or(a.Heads, base.Heads), KVHeads: cmp.Or(a.KVHeads, base.KVHeads), HeadDim: cmp.Or(a.HeadDim, base.HeadDim),
		Intermediate: cmp.Or(a.Intermediate, base.Intermediate), Vocabulary: cmp.Or(a.Vocabulary, base.Vocabulary),
		Experts: cmp.Or(a.Experts, base.Experts), ActiveExperts: cmp.Or(a.ActiveExperts, base.ActiveExperts),
		TiedEmbeddings: a.TiedEmbeddings || base.TiedEmbeddings, MaxContext: cmp.Or(a.MaxContext, base.MaxContext),
	}
}

// complete applies the defaults and checks that every size is there.
func (a Architecture) complete() (Architecture, error) {
	if a == (Architecture{Name: a.Name}) {
		if strings.HasSuffix(strings.ToLower(a.Name), ".json") {
			return a, settings.Errorf("", "%s is not the name of a model; for a file, write model: {config: %s}", a.Name, a.Name)
		}
		return a, settings.Unknown("", "model", a.Name, Architectures())
	}
	for _, size := range []struct {
		key   string
		value int
	}{{"layers", a.Layers}, {"hidden_size", a.Hidden}, {"heads", a.Heads}, {"intermediate_size", a.Intermediate}, {"vocab_size", a.Vocabulary}} {
		if size.value <= 0 {
			return a, settings.Errorf(size.key, "is missing; give it, or the model's config.json as config")
		}
	}
	a.Name, a.KVHeads, a.HeadDim = cmp.Or(a.Name, "a custom model"), cmp.Or(a.KVHeads, a.Heads), cmp.Or(a.HeadDim, a.Hidden/a.Heads)
	switch {
	case a.HeadDim <= 0:
		return a, settings.Errorf("heads", "%d heads are more than the hidden size of %d; check both", a.Heads, a.Hidden)
	case a.KVHeads <= 0 || a.Heads%a.KVHeads != 0:
		return a, settings.Errorf("kv_heads", "%d does not divide the %d heads; check both", a.KVHeads, a.Heads)
	case a.ActiveExperts > a.Experts || (a.Experts > 0 && a.ActiveExperts <= 0):
		return a, settings.Errorf("experts_per_token", "is %d, with %d experts; give both, and no more per token than there are", a.ActiveExperts, a.Experts)
	}
	return a, nil
}

// layerParameters counts the weights of all layers, taking so many experts in each (1 for a dense model):
// L·(2hd(H+K) + 2h + 3hf·experts + hE).
func (a Architecture) layerParameters(experts int) float64 {
	h := float64(a.Hidden)
	attention := 2 * h * float64(a.HeadDim) * float64(a.Heads+a.KVHeads)
	return float64(a.Layers) * (attention + 2*h + 3*h*float64(a.Intermediate)*float64(experts) + h*float64(a.Experts))
}

// embedding counts the weights of one embedding matrix.
func (a Architecture) embedding() float64 { return float64(a.Vocabulary) * float64(a.Hidden) }

// outerParameters counts the weights outside the layers: the embeddings and the last norm.
func (a Architecture) outerParameters() float64 {
	if a.TiedEmbeddings {
		return a.embedding() + float64(a.Hidden)
	}
	return 2*a.embedding() + float64(a.Hidden)
}
