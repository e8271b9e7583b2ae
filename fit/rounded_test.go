package fit

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

// clockTimes returns the times of n gaps from d, as a clock of whole seconds shows them.
func clockTimes(d Distribution, n int, seed uint64) []float64 {
	random, times := rand.New(rand.NewPCG(seed, 1)), make([]float64, n+1)
	now := random.Float64()
	for i := range times {
		times[i] = math.Floor(now)
		now += d.Quantile(random.Float64())
	}
	return times
}

func counts(d Distribution, n int, seed uint64) []int {
	random, values := rand.New(rand.NewPCG(seed, 2)), make([]int, n)
	for i := range values {
		values[i] = max(1, int(math.Round(d.Quantile(random.Float64()))))
	}
	return values
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRoundedFitsRecoverTheLaw(t *testing.T) {
	for _, d := range append(examples(), Exponential{1}, Gamma{0.2, 5}, Lognormal{4, 1.5}, Lomax{1.5, 60}) {
		for name, s := range map[string]*Sample{"gaps": must(Gaps(clockTimes(d, 100000, 1))), "counts": must(Counts(counts(d, 100000, 1)))} {
			f, name := must(Estimate(s, d.Family())), name+" of "+Describe(d)
			for i, p := range f.Distribution.Parameters() {
				agree(t, name+": "+p.Name, p.Value, d.Parameters()[i].Value, 0.06)
			}
			if truth := s.logLikelihood(d, s.narrow); f.LogLikelihood < truth || f.LogLikelihood > truth+8 {
				t.Errorf("%s: log-likelihood %v, against %v at the truth", name, f.LogLikelihood, truth)
			}
			if ad := s.AndersonDarling(f.Distribution); f.KS > 0.005 || !(ad >= 0 && ad < 2.5) {
				t.Errorf("%s: KS %v, A² %v", name, f.KS, ad)
			}
		}
	}
}

// The search works on merged points and finite differences; the likelihood that is reported uses neither.
func TestRoundedFitsBeatTheirNeighbours(t *testing.T) {
	for _, s := range []*Sample{
		must(Gaps(clockTimes(Lognormal{2.5, 1.4}, 20000, 1))), must(Gaps(clockTimes(Weibull{0.3, 2}, 5000, 1))),
		must(Counts(counts(Gamma{0.8, 800}, 20000, 1))), must(Counts(counts(Lognormal{7, 0.002}, 500, 1))),
	} {
		for _, f := range must(Rank(s)).Fits {
			d := f.Distribution.(law)
			for _, step := range []float64{-0.01, 0.01} {
				neighbours := []law{d.Scaled(1 + step).(law), d.Scaled(1 + step/100).(law)}
				if d.Family() != FamilyPareto { // whose coordinates do not start at d
					neighbours = []law{s.around(d)(step, 0), s.around(d)(0, step)}
				}
				for _, other := range neighbours {
					if height := s.logLikelihood(other, s.narrow); height > f.LogLikelihood+1e-3 {
						t.Errorf("%s has %v, but %s has %v", Describe(d), f.LogLikelihood, Describe(other), height)
					}
				}
			}
		}
	}
}

// Dropping the ties would lower this rate by 37%.
func TestTiesKeepTheRateOfPoissonArrivals(t *testing.T) {
	s := must(Gaps(clockTimes(Exponential{1}, 200000, 3)))
	_, ties := s.At(0)
	agree(t, "share of ties", float64(ties)/float64(s.Len()), 1/math.E, 0.01)
	agree(t, "chance of a gap", s.Survival(Exponential{1}, 0), 1-1/math.E, 1e-12)
	agree(t, "fitted mean", must(Estimate(s, FamilyExponential)).Distribution.Mean(), 1, 0.005)
}

func TestABusyTraceOnACoarseClockShowsOnlyItsRate(t *testing.T) {
	s := must(Gaps(clockTimes(Exponential{0.05}, 5000, 1)))
	r := must(Rank(s))
	if !s.Coarse() || len(r.Fits) != 1 || !errors.Is(r.Failed[0].Err, ErrCoarse) {
		t.Fatalf("got %+v", r)
	}
	agree(t, "mean", r.Best().Distribution.Mean(), s.Mean(), 1e-4)
}

func TestLomaxHasNoFitToALightTail(t *testing.T) {
	for _, d := range []Distribution{Gamma{1.3, 500}, Gamma{2, 3}} {
		if f, err := Estimate(must(Counts(counts(d, 20000, 1))), FamilyLomax); !errors.Is(err, ErrNoMaximum) {
			t.Errorf("%s: got %+v, %v", Describe(d), f, err)
		}
	}
}

func TestResolution(t *testing.T) {
	var wavering []float64
	for i := range 60 {
		wavering = append(wavering, float64(i/3*3)+float64(i/3%3)/1000)
	}
	for _, c := range []struct {
		times []float64
		want  float64
	}{
		{[]float64{5, 45, 45, 118}, 1},
		{[]float64{0.5, 60.5, 240.5}, 60},
		{[]float64{1.7e9 + 0.001, 1.7e9 + 0.004, 1.7e9 + 2.006}, 0.001},
		{[]float64{0, math.E, math.Pi}, 0},
		{wavering, 3},
	} {
		if got := Resolution(c.times); got != c.want {
			t.Errorf("Resolution(%v) = %v, want %v", c.times, got, c.want)
		}
	}
}

func TestUnusableData(t *testing.T) {
	rank := func(s *Sample, err error) error {
		if err == nil {
			_, err = Rank(s)
		}
		return err
	}
	for i, c := range []struct{ got, want error }{
		{rank(Exact([]float64{1, 0})), ErrValue},
		{rank(Exact([]float64{1, math.NaN()})), ErrValue},
		{rank(Counts([]int{1, -1})), ErrValue},
		{rank(Gaps([]float64{1, 3, 2})), ErrValue},
		{rank(Gaps(nil)), ErrTooFew},
		{rank(Counts([]int{7})), ErrTooFew},
		{rank(Counts([]int{7, 7})), ErrConstant},
		{rank(Gaps([]float64{4, 4, 4})), ErrConstant},
		{rank(Gaps([]float64{0, 0.1, 0.2, 0.3})), ErrConstant},
		{rank(Gaps([]float64{0, 1.0 / 3, 2.0 / 3, 1, 4.0 / 3})), ErrConstant},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestAnySampleGetsSoundFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		top := rapid.SampledFrom([]int{3, 50, 5000, 2e9}).Draw(t, "top")
		base := rapid.SampledFrom([]int{0, 0, 1000, 1e6}).Draw(t, "base")
		values, times := rapid.SliceOfN(rapid.IntRange(base, base+top), 2, 150).Draw(t, "values"), []float64{0}
		for i, x := range values {
			times = append(times, times[i]+float64(x))
		}
		for _, s := range []*Sample{must(Counts(values)), must(Gaps(times))} {
			r, err := Rank(s)
			if s.Distinct() == 1 {
				continue
			}
			if err != nil || r.Best().Distribution == nil {
				t.Fatalf("got %+v, %v", r, err)
			}
			for _, f := range r.Fits {
				plain, seen := 0.0, 0.0
				for i, x := range s.values {
					before, through := s.tails(f.Distribution, x, false)
					plain = max(plain, math.Abs(before-seen/float64(s.n)), math.Abs(through-(seen+s.counts[i])/float64(s.n)))
					seen += s.counts[i]
				}
				if ad := s.AndersonDarling(f.Distribution); !(math.Abs(f.KS-plain) < 1e-9) || !(ad > -1e-6) {
					t.Fatalf("%s: KS %v, %v over every value; A² %v", Describe(f.Distribution), f.KS, plain, ad)
				}
			}
		}
	})
}

func TestAndersonDarlingSeesATailThatUnderflows(t *testing.T) {
	// u is 1-exp(-1) and 1-exp(-2000).
	want := -2 - (math.Log(1-1/math.E)-3-2000)/2
	agree(t, "A²", must(Exact([]float64{1, 2000})).AndersonDarling(Exponential{1}), want, 1e-9)
}

// Under the null hypothesis p is uniform. With 19 resamples, it is at most 0.25 a quarter of the time.
func TestBootstrapHoldsItsLevel(t *testing.T) {
	for name, c := range map[string]struct {
		family Family
		sample func(seed uint64) (*Sample, error)
	}{
		"tied gaps":            {FamilyExponential, func(seed uint64) (*Sample, error) { return Gaps(clockTimes(Exponential{1.5}, 200, seed)) }},
		"counts":               {FamilyLognormal, func(seed uint64) (*Sample, error) { return Counts(counts(Lognormal{4, 1}, 100, seed)) }},
		"more than a resample": {FamilyExponential, func(seed uint64) (*Sample, error) { return Counts(counts(Exponential{50}, 5000, seed)) }},
	} {
		const trials = 200
		rejected := 0
		for seed := range uint64(trials) {
			s := must(c.sample(seed))
			if must(PValue(t.Context(), s, must(Estimate(s, c.family)), 19, rand.NewPCG(seed, 9))) <= 0.25 {
				rejected++
			}
		}
		if rejected < 32 || rejected > 68 { // 50 ± 3 standard errors
			t.Errorf("%s: rejected %d of %d true models, want about 50", name, rejected, trials)
		}
	}
}

func TestBootstrapRejectsTheWrongFamily(t *testing.T) {
	s := must(Counts(counts(Lognormal{4, 1}, 2000, 1)))
	f := must(Estimate(s, FamilyGamma))
	if p := must(PValue(t.Context(), s, f, 99, rand.NewPCG(1, 1))); p != 0.01 || !f.Poor(s.Len()) {
		t.Errorf("p = %v and KS = %v, want 0.01 and a poor fit", p, f.KS)
	}
}

func BenchmarkRank(b *testing.B) {
	whole := clockTimes(Lognormal{2.5, 1.4}, 20000, 1)
	fine := clockTimes(Lognormal{12, 1.4}, 20000, 1)
	many := clockTimes(Lognormal{12, 1.4}, 2000000, 1)
	for name, times := range map[string][]float64{"whole seconds": whole, "distinct": fine, "2 million": many} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(Rank(must(Gaps(times))))
			}
		})
	}
}
