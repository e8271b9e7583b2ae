package fit_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	"harness/fit"
	"harness/stats/testenv"
)

func near(t testing.TB, what string, got, want, relative float64) {
	t.Helper()
	if got != want && (math.IsInf(want, 0) || !(math.Abs(got-want) <= relative*math.Abs(want))) {
		t.Errorf("%s = %.15g, want %.15g within a relative %g", what, got, want, relative)
	}
}

// The reference values solve the likelihood equations in 50-digit arithmetic (mpmath).
func TestFitsMatchReference(t *testing.T) {
	data, err := os.ReadFile(testenv.Data(t, "oracles/fits.json"))
	if err != nil {
		t.Fatal(err)
	}
	var reference struct {
		Samples []struct {
			Name string
			Data []float64
			Fits map[fit.Family]struct {
				Status      string
				Params      map[string]float64
				Loglik, AIC float64
				KS          float64 `json:"ks_d"`
				AD          *float64
			}
			Order []fit.Family `json:"rank_by_ks"`
		}
	}
	if err := json.Unmarshal(data, &reference); err != nil || len(reference.Samples) != 10 {
		t.Fatalf("read %d samples: %v", len(reference.Samples), err)
	}
	for _, c := range reference.Samples {
		t.Run(c.Name, func(t *testing.T) {
			s, err := fit.Exact(c.Data)
			if err != nil {
				t.Fatal(err)
			}
			for _, family := range fit.Families() {
				want, name := c.Fits[family], string(family)
				got, err := fit.Estimate(s, family)
				if want.Status == "no_finite_mle" {
					if !errors.Is(err, fit.ErrNoMaximum) {
						t.Errorf("%s: got %v, %v; want no maximum", name, got, err)
					}
					continue
				}
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				}
				for _, p := range got.Distribution.Parameters() {
					near(t, name+" "+p.Name, p.Value, want.Params[p.Name], 1e-6)
				}
				near(t, name+" log-likelihood", got.LogLikelihood, want.Loglik, 1e-9)
				near(t, name+" AIC", got.AIC, want.AIC, 1e-9)
				near(t, name+" KS", got.KS, want.KS, 1e-6)
				ad := math.Inf(1)
				if want.AD != nil {
					ad = *want.AD
				}
				near(t, name+" A²", s.AndersonDarling(got.Distribution), ad, 1e-6)
			}
			ranking, err := fit.Rank(s)
			var order []fit.Family
			for _, f := range ranking.Fits {
				order = append(order, f.Distribution.Family())
			}
			if err != nil || !slices.Equal(order, c.Order) {
				t.Errorf("ranked %v, %v; want %v", order, err, c.Order)
			}
		})
	}
}
