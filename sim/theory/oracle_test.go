package theory

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"harness/sim/queue"
	"harness/sim/workload"
	"harness/stats/testenv"
)

type reference struct{ Wq, W, Lq, L float64 }

type markovCase struct {
	reference
	Lambda, Mu              float64
	C, K                    int
	Blocked                 float64 `json:"p_block"`
	Throughput, Utilisation float64
}

type oracles struct {
	MM1, MM1K, MMc, MD1 []markovCase
	MG1                 []struct {
		Service struct {
			Family              string
			Scale, Shape, Sigma float64
			Mu, Min, Max        *float64
		}
		Lambda              float64
		FCFS, SJF, SRPT, PS reference
	}
	Discrete []struct {
		Values, Probabilities []float64
		Lambda                float64
		FCFS, SJF             reference
	} `json:"mg1_discrete"`
}

func readOracles(t *testing.T) (o oracles) {
	data, err := os.ReadFile(testenv.Data(t, "oracles/queues.json"))
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	if err != nil || min(len(o.MM1), len(o.MM1K), len(o.MMc), len(o.MD1), len(o.MG1), len(o.Discrete)) == 0 {
		t.Fatalf("cannot read the reference values: %v", err)
	}
	return o
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*math.Abs(want)+1e-13
}

func (r reference) check(t *testing.T, name string, got Means, tolerance float64) {
	t.Helper()
	if !near(got.Wait, r.Wq, tolerance) || !near(got.E2E, r.W, tolerance) || !near(got.QueueLength, r.Lq, tolerance) || !near(got.InSystem, r.L, tolerance) {
		t.Errorf("%s gives %+v, want %+v", name, got, r)
	}
}

func serviceOf(t *testing.T, law workload.Law) queue.Service {
	t.Helper()
	q, err := queue.New(queue.Config{Service: &law}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return q.Service(workload.Facts{})
}

func TestMarkovQueuesMatchTheReference(t *testing.T) {
	o := readOracles(t)
	for _, c := range o.MM1 {
		c.check(t, "M/M/1", MM1(c.Lambda, c.Mu), 1e-12)
	}
	for _, c := range o.MMc {
		c.check(t, "M/M/c", MMc(c.Lambda, c.Mu, c.C), 1e-12)
		c.check(t, "M/M/c/K with a vast K", MMcK(c.Lambda, c.Mu, c.C, 1e15), 1e-12)
	}
	for _, c := range o.MM1K {
		check := func(name string, got Means, tolerance float64) {
			c.check(t, name, got, tolerance)
			if !near(got.DropRate, c.Blocked, tolerance) || !near(got.Throughput, c.Throughput, tolerance) || !near(got.Utilization, c.Utilisation, tolerance) {
				t.Errorf("%s gives %+v, want %+v", name, got, c)
			}
		}
		check("M/M/1/K", MM1K(c.Lambda, c.Mu, c.K), 1e-12)
		check("M/M/1/K a hair's breadth away", MM1K(c.Lambda*(1+1e-12), c.Mu, c.K), 1e-9)
		if c.K > 1 {
			check("the embedded chain", embeddedChain(c.Lambda, serviceOf(t, workload.Law{Dist: "exponential", Mean: 1 / c.Mu}), 1, c.K-1), 1e-5)
		}
	}
}

func TestGeneralServiceMatchesTheReference(t *testing.T) {
	o := readOracles(t)
	for _, c := range o.MD1 {
		c.check(t, "M/D/1", PollaczekKhinchine(c.Lambda, 1, 0), 1e-12)
		c.check(t, "SRPT with equal jobs", SRPT(c.Lambda, serviceOf(t, workload.Law{Dist: "constant", Mean: 1})), 1e-12)
	}
	for _, c := range o.MG1 {
		l := c.Service
		s := serviceOf(t, workload.Law{Dist: l.Family, Scale: l.Scale, Shape: l.Shape, Sigma: l.Sigma, Mu: l.Mu, Min: l.Min, Max: l.Max})
		c.FCFS.check(t, l.Family+" FCFS", PollaczekKhinchine(c.Lambda, 1/s.Mean, s.CV2), 1e-9)
		c.PS.check(t, l.Family+" PS", ProcessorSharing(c.Lambda, 1/s.Mean, 1), 1e-9)
		c.SJF.check(t, l.Family+" SJF", SJF(c.Lambda, s), 1e-5) // the grid's error
		c.SRPT.check(t, l.Family+" SRPT", SRPT(c.Lambda, s), 1e-5)
	}
	for _, c := range o.Discrete {
		s := serviceOf(t, workload.Law{Values: c.Values, Weights: c.Probabilities})
		c.SJF.check(t, "SJF with ties", SJF(c.Lambda, s), 1e-12)
		c.FCFS.check(t, "the embedded chain with ample room", embeddedChain(c.Lambda, s, 1, chainCapacity), 1e-9)
	}
}

func TestEdges(t *testing.T) {
	unit := serviceOf(t, workload.Law{Dist: "exponential", Mean: 1})
	for i, m := range []Means{MM1(1, 1), MMc(5, 1, 2), PollaczekKhinchine(2, 1, 0), SJF(1.5, unit), SRPT(1, unit), PollaczekKhinchine(0.5, 1, math.Inf(1))} {
		if !math.IsInf(m.Wait, 1) {
			t.Errorf("case %d waits %v, want no bound", i, m.Wait)
		}
	}
	if got := Kingman(0.5, 1, 3, 2, 1).Wait; !near(got, 2.5, 1e-12) {
		t.Errorf("Kingman gives %v, want ρ/(1-ρ) · (3+2)/2", got)
	}
	if got := unit.MeanOfLongest(4); !near(got, 1+1./2+1./3+1./4, 1e-5) {
		t.Errorf("the longest of 4 exponentials averages %v, want the harmonic number", got)
	}
	if got := embeddedChain(5000, serviceOf(t, workload.Law{Dist: "constant", Mean: 1}), 4, 200); !near(got.Throughput, 4, 1e-9) || !near(got.Wait, 50, 1e-3) {
		t.Errorf("in deep overload, batches of 4 give %+v", got)
	}
}
