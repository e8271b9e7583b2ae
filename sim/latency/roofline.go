package latency

import (
	"math"

	"harness/sim/settings"
)

// The roofline's assumptions. None is fitted to a measured run.
const (
	computeEfficiency = 0.65  // between published whole-model figures (0.45) and the best matrix products (0.8)
	memoryEfficiency  = 0.8   // what NVIDIA's aiconfigurator assumes
	allReduceLatency  = 10e-6 // seconds for an all-reduce of no bytes
)

// roofline derives step times from peak rates. The matrix products take the longer of reading the weights and doing the
// arithmetic, which puts the knee where the two are equal. Attention and all-reduces come on top.
func (d deployment) roofline(compute, bandwidth float64) (Coefficients, error) {
	g, a, gpus := d.GPU, d.Model, float64(d.TensorParallel)
	switch {
	case g.TFLOPS <= 0:
		return Coefficients{}, settings.Errorf("gpu.tflops", "is missing; %q is not built in, so give its dense 16-bit TFLOP/s", g.Name)
	case g.Bandwidth <= 0:
		return Coefficients{}, settings.Errorf("gpu.memory_gb_per_s", "is missing; %q is not built in, so give its memory bandwidth", g.Name)
	case g.Link <= 0 && gpus > 1:
		return Coefficients{}, settings.Errorf("gpu.link_gb_per_s", "is missing; tensor parallelism needs the speed between GPUs, in one direction")
	}
	bytesPerSecond := g.Bandwidth * 1e9 * bandwidth // of one GPU
	flops16 := g.TFLOPS * 1e12 * compute * gpus
	flops := flops16 // weights of other precisions are widened to 16 bits before use
	if d.Precision == "fp8" && g.TFLOPS8 > 0 {
		flops = g.TFLOPS8 * 1e12 * compute * gpus
	}
	reading := func(experts int) float64 { // the layers and the output embedding
		return (a.layerParameters(experts)*weightBytes(d.Precision) + 2*a.embedding()) / gpus / bytesPerSecond
	}
	active := max(1, a.ActiveExperts)
	arithmetic := 2 * a.layerParameters(active) / flops

	c := Coefficients{
		Step:          reading(active),
		TokenPastKnee: arithmetic,
		Context:       d.kvBytes() / bytesPerSecond,
		Attention:     4 * float64(a.Layers) * float64(a.Heads) * float64(a.HeadDim) / flops16,
	}
	c.Knee = int(min(max(1, math.Round(c.Step/arithmetic)), math.MaxInt32))
	if a.Experts > active {
		// n tokens touch E·(1-(1-k/E)^n) experts. A ramp from k at one token to all E at 2E/k leaves the same area above
		// it as that curve. The model has one knee, so from there arithmetic is added to reading, not overlapped with it.
		c.Knee = 2 * a.Experts / active
		c.Token = (reading(a.Experts) - c.Step) / float64(c.Knee-1)
		c.Step -= c.Token
	}
	if gpus > 1 {
		// Two ring all-reduces a layer, each sending 2(g-1)/g of a token's 16-bit activations.
		reduces := 2 * float64(a.Layers)
		perToken := reduces * 2 * (gpus - 1) / gpus * 2 * float64(a.Hidden) / (g.Link * 1e9)
		c.Step += reduces * allReduceLatency
		c.Token += perToken
		c.TokenPastKnee += perToken
	}
	return c, nil
}
