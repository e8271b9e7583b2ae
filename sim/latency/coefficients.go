package latency

// Coefficients give the seconds that one engine step takes:
//
//	t = Step + Token·min(n, Knee) + TokenPastKnee·max(0, n-Knee) + PrefillToken·p + Context·C + Attention·P
//
// with n tokens in the batch, p of them in prefills, C context tokens of its decodes, and
// P = Σ chunk·(tokens before the chunk + chunk/2) over its prefills. Being linear in C is what lets the engine jump
// over a stretch of decodes as an arithmetic series.
type Coefficients struct {
	Step          float64 `yaml:"step_s" min:"0" doc:"Seconds that every step takes. Alone, it gives a constant step time."`
	Token         float64 `yaml:"token_s" min:"0" doc:"Seconds per token of the batch, up to the knee."`
	Knee          int     `yaml:"knee_tokens" min:"0" default:"no knee" doc:"Batch size in tokens at which compute takes over from memory traffic."`
	TokenPastKnee float64 `yaml:"token_past_knee_s" min:"0" doc:"Seconds per token of the batch beyond the knee."`
	PrefillToken  float64 `yaml:"prefill_token_s" min:"0" doc:"Further seconds per prefill token."`
	Context       float64 `yaml:"context_s" min:"0" doc:"Seconds per context token of the batch's decodes."`
	Attention     float64 `yaml:"attention_s" min:"0" doc:"Seconds per pair of a prefill token and a token before it."`

	Intake   float64 `yaml:"intake_s" min:"0" doc:"Seconds from a request's arrival until the scheduler can see it."`
	Delivery float64 `yaml:"delivery_s" min:"0" doc:"Seconds from the end of a step until the client has its tokens."`
}
