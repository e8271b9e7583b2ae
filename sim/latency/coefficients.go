package latency

import (
	"cmp"
	"math"

	"harness/sim/settings"
)

// Coefficients give the seconds that one engine step takes:
//
//	t = Step + Token·min(n, Knee) + TokenPastKnee·max(0, n-Knee) + PrefillToken·p + Context·C + Attention·P
//	    + MixedContext·C if p > 0
//
// with n tokens in the batch, p of them in prefills, C context tokens of its decodes, and
// P = Σ chunk·(tokens before the chunk + chunk/2) over its prefills. Being linear in C is what lets the engine jump
// over a stretch of decodes as an arithmetic series.
type Coefficients struct {
	Step          float64 `yaml:"step_s" min:"0" replaces:"file,preset,model" doc:"Seconds that every step takes. Alone, it gives a constant step time."`
	Token         float64 `yaml:"token_s" min:"0" replaces:"file,preset,model" doc:"Seconds per token of the batch, up to the knee."`
	Knee          int     `yaml:"knee_tokens" min:"0" replaces:"file,preset,model" default:"no knee" doc:"Batch size in tokens at which compute takes over from memory traffic."`
	TokenPastKnee float64 `yaml:"token_past_knee_s" min:"0" replaces:"file,preset,model" doc:"Seconds per token of the batch beyond the knee."`
	PrefillToken  float64 `yaml:"prefill_token_s" min:"0" replaces:"file,preset,model" doc:"Further seconds per prefill token."`
	Context       float64 `yaml:"context_s" min:"0" replaces:"file,preset,model" doc:"Seconds per context token of the batch's decodes."`
	MixedContext  float64 `yaml:"mixed_context_s" min:"0" replaces:"file,preset,model" doc:"Further seconds per context token of the decodes, in a step that also holds a prefill."`
	Attention     float64 `yaml:"attention_s" min:"0" replaces:"file,preset,model" doc:"Seconds per pair of a prefill token and a token before it."`

	ColdStart float64 `yaml:"cold_start_s" min:"0" replaces:"file,preset,model" doc:"Further seconds for a replica's first step."`
	Intake    float64 `yaml:"intake_s" min:"0" replaces:"file,preset,model" doc:"Seconds from a request's arrival until the scheduler can see it."`
	Delivery  float64 `yaml:"delivery_s" min:"0" replaces:"file,preset,model" doc:"Seconds from the end of a step until the client has its tokens."`
}

// A Batch is what the time of a step depends on.
type Batch struct {
	Tokens        int     // n
	PrefillTokens int     // p
	Context       int     // C
	Pairs         float64 // P
}

// Time returns the seconds that a step takes. ColdStart, Intake and Delivery are no part of it.
func (c Coefficients) Time(b Batch) float64 {
	below := b.Tokens
	if c.Knee > 0 {
		below = min(below, c.Knee)
	}
	context := c.Context
	if b.PrefillTokens > 0 {
		context += c.MixedContext
	}
	return c.Step + c.Token*float64(below) + c.TokenPastKnee*float64(b.Tokens-below) +
		c.PrefillToken*float64(b.PrefillTokens) + context*float64(b.Context) + c.Attention*b.Pairs
}

// over returns c with base's values for the coefficients that it leaves at zero.
func (c Coefficients) over(base Coefficients) Coefficients {
	return Coefficients{
		Step:          cmp.Or(c.Step, base.Step),
		Token:         cmp.Or(c.Token, base.Token),
		Knee:          cmp.Or(c.Knee, base.Knee),
		TokenPastKnee: cmp.Or(c.TokenPastKnee, base.TokenPastKnee),
		PrefillToken:  cmp.Or(c.PrefillToken, base.PrefillToken),
		Context:       cmp.Or(c.Context, base.Context),
		MixedContext:  cmp.Or(c.MixedContext, base.MixedContext),
		ColdStart:     cmp.Or(c.ColdStart, base.ColdStart),
		Attention:     cmp.Or(c.Attention, base.Attention),
		Intake:        cmp.Or(c.Intake, base.Intake),
		Delivery:      cmp.Or(c.Delivery, base.Delivery),
	}
}

func (c Coefficients) check() error {
	for _, term := range []struct {
		key   string
		value float64
	}{
		{"step_s", c.Step}, {"token_s", c.Token}, {"knee_tokens", float64(c.Knee)}, {"token_past_knee_s", c.TokenPastKnee},
		{"prefill_token_s", c.PrefillToken}, {"context_s", c.Context}, {"attention_s", c.Attention},
		{"mixed_context_s", c.MixedContext}, {"cold_start_s", c.ColdStart}, {"intake_s", c.Intake}, {"delivery_s", c.Delivery},
	} {
		if !(term.value >= 0) || math.IsInf(term.value, 0) {
			return settings.Errorf(term.key, "%v is not valid; give a finite number, 0 or more", term.value)
		}
	}
	if c.Step == 0 && c.Token == 0 {
		return settings.Errorf("step_s", "a step would take no time; set step_s or token_s above 0")
	}
	if c.TokenPastKnee > 0 && c.Knee == 0 {
		return settings.Errorf("token_past_knee_s", "has no effect without a knee; set knee_tokens too")
	}
	return nil
}
