package latency

import (
	"errors"
	"io/fs"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"harness/sim/settings"
)

const qwenConfig = `{"model_type": "qwen3_moe", "num_hidden_layers": 48, "hidden_size": 2048, "num_attention_heads": 32,
"num_key_value_heads": 4, "head_dim": 128, "intermediate_size": 6144, "moe_intermediate_size": 768, "num_experts": 128,
"num_experts_per_tok": 8, "vocab_size": 151936, "max_position_embeddings": 40960, "sliding_window": null}`

func files(path string) ([]byte, error) {
	text, ok := map[string]string{
		"qwen.json":    qwenConfig,
		"bom.json":     "\ufeff" + strings.ReplaceAll(qwenConfig, "\n", "\r\n"),
		"nested.json":  `{"text_config": ` + qwenConfig + `, "quantization_config": {"quant_method": "awq", "bits": 4}}`,
		"odd.json":     `{"text_config": ` + qwenConfig + `, "quantization_config": {"quant_method": "new"}}`,
		"latent.json":  strings.Replace(qwenConfig, "{", `{"kv_lora_rank": 512,`, 1),
		"window.json":  strings.Replace(qwenConfig, "null", "4096", 1),
		"gemma.json":   strings.Replace(qwenConfig, `"qwen3_moe"`, `"gemma2", "hidden_act": "gelu_pytorch_tanh"`, 1),
		"ungated.json": strings.Replace(qwenConfig, "{", `{"hidden_act": "gelu",`, 1),
		"broken.json":  "{\n\"hidden_size\": -1}",
		"future.yaml":  "format_version: 2\nnew_key: 1\n",
		"study.yaml":   "{}",
		"latency.yaml": "format_version: 1\ncoefficients: {step_s: 0.01, token_s: 0.001}\nkv_cache_tokens: 1600\n",
		"h100.yaml":    "format_version: 1\ncoefficients: {step_s: 0.01}\nhardware: {gpu: h100, model: llama-3.1-8b}\nkv_cache_tokens: 3200\n",
	}[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func resolve(text string) (*Model, error) {
	var c Config
	if err := settings.Decode("study.yaml", []byte(text), &c); err != nil {
		return nil, err
	}
	return Resolve(c, files)
}

func mustResolve(t *testing.T, text string) *Model {
	t.Helper()
	m, err := resolve(text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s = %g, want %g", what, got, want)
	}
}

func TestTimeFollowsTheFormula(t *testing.T) {
	c := Coefficients{Step: 1, Token: 2, Knee: 10, TokenPastKnee: 3, PrefillToken: 4, Context: 5, Attention: 6}
	b := Batch{Tokens: 12, PrefillTokens: 7, Context: 100, Pairs: 0.5}
	near(t, "with a knee", c.Time(b), 1+20+6+28+500+3, 0)
	c.Knee = 0
	near(t, "without", c.Time(b), 1+24+28+500+3, 0)
	c.MixedContext = 7
	near(t, "mixed", c.Time(b), 1+24+28+1200+3, 0)
	near(t, "decodes only", c.Time(Batch{Tokens: 12, Context: 100}), 1+24+500, 0)
}

// The counts are those of the published checkpoints; the small norms and biases of the Qwen models are not modelled.
func TestSizesMatchTheCheckpoints(t *testing.T) {
	for _, c := range []struct {
		name                string
		parameters, kvBytes float64
	}{
		{"llama-2-7b", 6_738_415_616, 524_288}, {"meta-llama/Llama-3.1-8B-Instruct", 8_030_261_248, 131_072},
		{"llama-3.1-70b", 70_553_706_496, 327_680}, {"qwen3-32b", 32_762_123_264, 262_144},
		{"qwen3-30b-a3b", 30_532_122_624, 98_304}, {"qwen2.5-7b", 7_615_616_512, 57_344},
	} {
		m := mustResolve(t, "{gpu: b200, model: "+c.name+"}")
		near(t, c.name+" weights", m.memory.weights/2, c.parameters, 2e-5)
		near(t, c.name+" KV bytes", m.memory.perToken, c.kvBytes, 0)
	}
}

func TestRooflineByHand(t *testing.T) {
	const ideal = "{gpu: h100, model: llama-3.1-8b, compute_efficiency: 1, memory_efficiency: 1"
	m := mustResolve(t, ideal+"}")
	near(t, "step", m.Step, 15.01e9/3350e9, 1e-3)
	near(t, "token", m.TokenPastKnee, 13.96e9/989e12, 1e-3)
	near(t, "knee", float64(m.Knee), 317, 0.01)
	near(t, "context", m.Context, 131072/3350e9, 1e-9)
	near(t, "attention", m.Attention, 524288/989e12, 1e-9)
	if len(m.Warnings) != 1 || m.Warnings[0].Code != "uncalibrated" {
		t.Errorf("warnings = %v, want uncalibrated", m.Warnings)
	}

	two := mustResolve(t, ideal+", tensor_parallel_size: 2}")
	near(t, "step on two", two.Step, m.Step/2+64*10e-6, 1e-9)
	near(t, "token on two", two.TokenPastKnee, m.TokenPastKnee/2+64*8192/450e9, 1e-9)
	near(t, "context on 16, which copy the 8 KV heads", mustResolve(t, ideal+", tensor_parallel_size: 16}").Context, m.Context/8, 1e-9)

	small := mustResolve(t, ideal+", precision: fp8, kv_cache_dtype: fp8}")
	near(t, "FP8 token", small.TokenPastKnee, m.TokenPastKnee/2, 1e-3)
	near(t, "FP8 context", small.Context, m.Context/2, 1e-9)
}

func TestExpertsAreReadAsTheBatchGrows(t *testing.T) {
	m := mustResolve(t, "{gpu: h100, model: qwen3-30b-a3b, memory_efficiency: 1}")
	const embedding = 151936 * 2048
	near(t, "one token", m.Time(Batch{Tokens: 1}), 2*(3_353_032_704-embedding)/3350e9, 1e-4)
	near(t, "at the knee", m.Time(Batch{Tokens: m.Knee}), 2*(30_532_122_624-embedding)/3350e9, 1e-4)
}

func TestBlocks(t *testing.T) {
	for text, want := range map[string]int{
		"{gpu: {name: a100, memory_gib: 25}, model: llama-2-7b, reserved_gib: 2.945}": 896, // 22.5 - 12.551 - 2.945 GiB of 8 MiB
		"{file: h100.yaml}":    200,
		"{step_s: 1}":          0,
		"{file: latency.yaml}": 100,
	} {
		if got, err := mustResolve(t, text).Blocks(16, 0.9); got != want || err != nil {
			t.Errorf("%s: %d blocks, %v; want %d", text, got, err, want)
		}
	}
	if _, err := mustResolve(t, "{file: latency.yaml}").Blocks(16, 0.6); err == nil {
		t.Error("a measured pool on unknown hardware silently ignores another utilization")
	}
	_, err := mustResolve(t, "{gpu: rtx4090, model: llama-3.1-8b}").Blocks(16, 0.6)
	if want := "23.99 GiB × 0.6 - 14.96 GiB of weights - 1.50 GiB reserved leaves -2.06 GiB"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want the sums %q", err, want)
	}
}

func TestHubConfigEqualsTheBuiltinModel(t *testing.T) {
	for file, rest := range map[string]string{"qwen.json": "", "bom.json": "", "nested.json": ", precision: int4"} {
		got, want := mustResolve(t, "{gpu: h100, model: {config: "+file+"}}"), mustResolve(t, "{gpu: h100, model: qwen3-30b-a3b"+rest+"}")
		if got.Coefficients != want.Coefficients || got.MaxContext != want.MaxContext || got.memory.weights != want.memory.weights {
			t.Errorf("%s gives %+v, want %+v", file, got, want)
		}
	}
	if m := mustResolve(t, "{gpu: h100, model: {config: window.json}}"); len(m.Warnings) != 2 {
		t.Errorf("a sliding window gives the warnings %v", m.Warnings)
	}
	if m := mustResolve(t, "{gpu: h100, model: {config: ungated.json}}"); len(m.Warnings) != 2 {
		t.Errorf("an MLP without a gate gives the warnings %v", m.Warnings)
	}
	gemma, untied := mustResolve(t, "{gpu: h100, model: {config: gemma.json}}"), mustResolve(t, "{gpu: h100, model: {config: qwen.json}}")
	if saved := untied.memory.weights - gemma.memory.weights; saved != 2*151936*2048 || len(gemma.Warnings) != 1 {
		t.Errorf("Gemma saves %g bytes and warns %v, want one embedding matrix and no doubt", saved, gemma.Warnings)
	}
}

func TestGivenValuesReplaceTheSource(t *testing.T) {
	if m := mustResolve(t, "{file: latency.yaml, step_s: 2, token_s: null}"); m.Coefficients != (Coefficients{Step: 2, Token: 0.001}) {
		t.Errorf("coefficients = %+v", m.Coefficients)
	}
	if h := mustResolve(t, "{file: h100.yaml, gpu: {price_per_hour: 3}}").Hardware; h.PricePerHour != 3 || h.PeakWatts != 700 {
		t.Errorf("hardware = %+v", h)
	}
	own := mustResolve(t, "{gpu: {tflops: 989, memory_gib: 80, memory_gb_per_s: 3350}, model: llama-3.1-8b}")
	if want := mustResolve(t, "{gpu: H100, model: llama-3.1-8b}"); own.Coefficients != want.Coefficients {
		t.Errorf("a copy of the H100's figures gives %+v, want %+v", own.Coefficients, want.Coefficients)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{}":                                 "no step times are given",
		"{gpu: h100}":                        "model: is missing",
		"{model: llama-2-7b}":                "gpu: is missing",
		"{gpu: h10, model: llama-2-7b}":      `did you mean "h100"`,
		"{gpu: h100, model: config.json}":    "model: {config: config.json}",
		"{gpu: h100, model: {layers: 3}}":    "model.hidden_size: is missing",
		"{gpu: h100, model: llama-3.1-70b}":  "79.65 GiB - 131.42 GiB of weights",
		"{context_s: 1}":                     "a step would take no time",
		"{step_s: 1, token_past_knee_s: 1}":  "set knee_tokens too",
		"{step_s: 1, memory_efficiency: 1}":  "apply only to a roofline",
		"{file: absent.yaml}":                "cannot read absent.yaml",
		"{file: future.yaml}":                "newer than this program",
		"{file: study.yaml}":                 "format_version: is missing",
		"{file: h100.yaml, gpu: a100}":       "gpu: differs from what the calibration",
		"{file: h100.yaml, precision: int4}": "precision: differs",
		"{file: h100.yaml, token_s: 0}":      `token_s: 0 cannot replace the value that comes with "file"`,
		"{preset: none}":                     "unknown preset",

		"{gpu: h100, model: {config: broken.json}}":               "broken.json:2: hidden_size cannot be number -1",
		"{gpu: h100, model: {config: latent.json}}":               "latent attention",
		"{gpu: h100, model: {config: odd.json}}":                  "set the precision yourself",
		"{gpu: {memory_gib: 80}, model: llama-2-7b}":              "gpu.tflops: is missing",
		"{gpu: h100, model: llama-2-7b, tensor_parallel_size: 3}": "cannot share the 32 heads",
	} {
		_, err := resolve(text)
		if _, bad := errors.AsType[*settings.Error](err); !bad || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", text, err, want)
		}
	}
}

func TestCalibrationSurvivesItsFile(t *testing.T) {
	hardware, err := Deployment{GPU: GPU{Name: "a100"}, Model: Architecture{Config: "qwen.json"}}.Expand(files)
	if err != nil {
		t.Fatal(err)
	}
	want := Calibration{
		FormatVersion: FormatVersion, Coefficients: Coefficients{Step: 1.0 / 3, Context: 1e-7, Knee: 3}, Hardware: hardware,
		Covered: &Range{BatchTokens: 5}, Errors: []RunError{{Run: "0", TTFT: 0.1}, {Run: "a: b\n# c"}},
		Warnings: []Caveat{{Code: "x", Detail: "null"}},
	}
	text, err := want.YAML()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ParseCalibration("latency.yaml", text); err != nil || !reflect.DeepEqual(*got, want) {
		t.Errorf("read back %+v, %v from\n%s", got, err, text)
	}
}

func TestOutside(t *testing.T) {
	covered := &Range{BatchTokens: 100, Sequences: 100, ContextTokens: 100, PromptTokens: 100}
	if w := covered.Outside(Range{125, 125, 125, 125}); w != nil {
		t.Errorf("within the margin: %v", w)
	}
	a, b := covered.Outside(Range{Sequences: 126}), covered.Outside(Range{Sequences: 900})
	if len(a) != 1 || !slices.Equal(a, b) {
		t.Errorf("beyond it: %v and %v, want one equal warning", a, b)
	}
}

func TestNamesInTagsAreTheBuiltinOnes(t *testing.T) {
	for typ, want := range map[reflect.Type][]string{reflect.TypeFor[GPU](): GPUs(), reflect.TypeFor[Architecture](): Architectures()} {
		if got := typ.Field(0).Tag.Get("names"); got != strings.Join(want, ",") {
			t.Errorf("%v lists %s, want %v", typ, got, want)
		}
	}
}
