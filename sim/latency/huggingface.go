package latency

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"harness/sim/settings"
	"harness/stats"
)

// hubConfig is what the roofline needs of a Hugging Face config.json.
type hubConfig struct {
	Text *hubConfig `json:"text_config"` // where a multimodal model keeps its language model

	Type          string `json:"model_type"`
	Layers        uint16 `json:"num_hidden_layers"`
	Hidden        uint32 `json:"hidden_size"`
	Heads         uint16 `json:"num_attention_heads"`
	KVHeads       uint16 `json:"num_key_value_heads"`
	HeadDim       uint32 `json:"head_dim"`
	Intermediate  uint32 `json:"intermediate_size"`
	ExpertWidth   uint32 `json:"moe_intermediate_size"`
	Vocabulary    uint32 `json:"vocab_size"`
	Experts       uint16 `json:"num_experts"`
	LocalExperts  uint16 `json:"num_local_experts"`
	RoutedExperts uint16 `json:"n_routed_experts"`
	ActiveExperts uint16 `json:"num_experts_per_tok"`
	Activation    string `json:"hidden_act"`
	Tied          *bool  `json:"tie_word_embeddings"`
	MaxContext    uint32 `json:"max_position_embeddings"`
	LatentRank    uint32 `json:"kv_lora_rank"`
	SharedExperts uint32 `json:"n_shared_experts"`
	SharedWidth   uint32 `json:"shared_expert_intermediate_size"`
	SlidingWindow uint32 `json:"sliding_window"`
	UseWindow     *bool  `json:"use_sliding_window"`

	LayerTypes   []string `json:"layer_types"`
	Quantization *struct {
		Method string `json:"quant_method"`
		Bits   int    `json:"bits"`
		Groups map[string]struct {
			Weights struct {
				Bits int    `json:"num_bits"`
				Type string `json:"type"`
			} `json:"weights"`
		} `json:"config_groups"`
	} `json:"quantization_config"`
}

func parseHubConfig(path string, data []byte) (*hubConfig, error) {
	var c hubConfig
	if err := json.Unmarshal(data, &c); err != nil {
		offset, problem := int64(0), "not a JSON object"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset, problem = syntax.Offset, "not valid JSON: "+syntax.Error()
		} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			offset, problem = mismatch.Offset, fmt.Sprintf("%s cannot be %s", mismatch.Field, mismatch.Value)
		}
		line := 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
		return nil, &settings.Error{Where: fmt.Sprintf("%s:%d", path, line), Problem: problem + "; give the config.json from the model's repository"}
	}
	if text := c.Text; text != nil && c.Layers == 0 {
		text.Quantization, text.Tied = cmp.Or(text.Quantization, c.Quantization), cmp.Or(text.Tied, c.Tied)
		c = *text
	}
	refuse := func(problem string) error { return &settings.Error{Where: path, Problem: problem} }
	const otherwise = "; calibrate on a measured run and set engine.num_gpu_blocks instead"
	switch {
	case c.Layers == 0 || c.Hidden == 0 || c.Heads == 0 || c.Vocabulary == 0 || c.Intermediate+c.ExpertWidth == 0:
		return nil, refuse("lacks one of num_hidden_layers, hidden_size, num_attention_heads, intermediate_size and vocab_size; " +
			"give the config.json of a Llama-like model, or write the sizes under engine.latency.model")
	case c.LatentRank > 0:
		return nil, refuse("the roofline does not model latent attention (kv_lora_rank)" + otherwise)
	case slices.ContainsFunc(c.LayerTypes, func(t string) bool { return t != "full_attention" && t != "sliding_attention" }):
		return nil, refuse("the roofline models only attention layers, and layer_types lists others" + otherwise)
	}
	return &c, nil
}

func (c *hubConfig) architecture(path string) Architecture {
	a := Architecture{
		Name: cmp.Or(c.Type, filepath.Base(path)), Layers: int(c.Layers), Hidden: int(c.Hidden), Heads: int(c.Heads),
		KVHeads: int(c.KVHeads), HeadDim: int(c.HeadDim), Intermediate: int(c.Intermediate), Vocabulary: int(c.Vocabulary),
		Experts: int(cmp.Or(c.Experts, c.LocalExperts, c.RoutedExperts)), TiedEmbeddings: c.tied(), MaxContext: int(c.MaxContext),
	}
	if a.Experts > 0 {
		a.Intermediate, a.ActiveExperts = int(cmp.Or(c.ExpertWidth, c.Intermediate)), int(c.ActiveExperts)
	}
	return a
}

// tied reports whether the embeddings are one matrix. The files of Gemma and Command R leave that to their defaults.
func (c *hubConfig) tied() bool {
	if c.Tied != nil {
		return *c.Tied
	}
	return c.gemma() || strings.HasPrefix(c.Type, "cohere")
}

func (c *hubConfig) gemma() bool { return strings.HasPrefix(c.Type, "gemma") }

// precision returns the precision of the stored weights, or "" if their quantisation is not recognised.
func (c *hubConfig) precision() string {
	q := c.Quantization
	if q == nil {
		return "bf16"
	}
	bits, float := q.Bits, false
	if strings.Contains(q.Method, "fp8") {
		bits, float = 8, true
	}
	if len(q.Groups) == 1 {
		for _, group := range q.Groups {
			bits, float = group.Weights.Bits, group.Weights.Type == "float"
		}
	}
	switch {
	case bits == 8 && float:
		return "fp8"
	case bits == 8:
		return "int8"
	case bits == 4:
		return "int4"
	}
	return ""
}

// doubts names the features that the roofline leaves out.
func (c *hubConfig) doubts() []stats.Warning {
	var warnings []stats.Warning
	note := func(detail string) {
		warnings = append(warnings, stats.Warning{Code: "unmodelled-architecture", Detail: detail, Remedy: "calibrate, and set engine.num_gpu_blocks from the server's log"})
	}
	if c.SlidingWindow > 0 && c.SlidingWindow < c.MaxContext && (c.UseWindow == nil || *c.UseWindow) {
		note("the model's sliding window is treated as full attention, which overstates the cost of long contexts")
	}
	if !slices.Contains([]string{"", "silu", "swish"}, c.Activation) && !c.gemma() {
		note("the model's hidden_act suggests an MLP without a gate; it is counted as gated, which overstates its weights and step times")
	}
	if c.SharedExperts+c.SharedWidth > 0 {
		note("the model's shared experts are left out, which understates its weights and step times")
	}
	return warnings
}
