package analysis

import (
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// definingWords counts, by trying every set of factors, those whose product is the same in all cells.
func definingWords(cells [][]int) (lengths [33]int) {
	masks := mapped(cells, func(levels []int) (mask uint) {
		for f, level := range levels {
			mask |= uint(level) << f
		}
		return mask
	})
	for word := uint(1); word < 1<<len(cells[0]); word++ {
		if !slices.ContainsFunc(masks, func(mask uint) bool { return bits.OnesCount((mask^masks[0])&word)%2 == 1 }) {
			lengths[bits.OnesCount(word)]++
		}
	}
	return lengths
}

// The patterns, from length 3 on, are those of the minimum aberration designs in the catalogue of Chen, Sun and Wu (1993).
func TestFractionsHaveMinimumAberration(t *testing.T) {
	for _, c := range []struct {
		factors, cells int
		words          []int
	}{
		{3, 4, []int{1}}, {4, 8, []int{0, 1}}, {5, 8, []int{2, 1}}, {7, 8, []int{7, 7, 0, 0, 1}},
		{5, 16, []int{0, 0, 1}}, {6, 16, []int{0, 3}}, {8, 16, []int{0, 14}}, {9, 16, []int{4, 14, 8}}, {10, 16, []int{8, 18, 16}}, {12, 16, []int{16, 39, 48}},
		{7, 32, []int{0, 1, 2}}, {8, 32, []int{0, 3, 4}}, {9, 32, []int{0, 6, 8}}, {10, 32, []int{0, 10, 16}}, {11, 32, []int{0, 25, 0}}, {16, 32, []int{0, 140, 0}},
		{8, 64, []int{0, 0, 2, 1}}, {9, 64, []int{0, 1, 4, 2}}, {10, 64, []int{0, 2, 8, 4}}, {11, 64, []int{0, 4, 14, 8}}, {12, 64, []int{0, 6, 24, 16}},
		{13, 64, []int{0, 14, 28}}, {14, 64, []int{0, 22, 40}}, {15, 64, []int{0, 30, 60}}, {10, 128, []int{0, 0, 3, 3, 1}}, {11, 128, []int{0, 0, 6, 6, 2}},
	} {
		cells, err := Fraction(c.factors, 0, c.cells)
		if err != nil {
			t.Fatal(err)
		}
		if got := definingWords(cells); len(cells) != c.cells || got[1]+got[2] > 0 || !slices.Equal(got[3:3+len(c.words)], c.words) {
			t.Errorf("%d factors in %d cells: %d cells with the words %v, want %v", c.factors, c.cells, len(cells), got[3:9], c.words)
		}
	}
}

func TestFractionIsTheSmallestOfItsResolution(t *testing.T) {
	for _, c := range [][3]int{{1, 3, 2}, {7, 3, 8}, {3, 4, 8}, {8, 4, 16}, {9, 4, 32}, {32, 4, 64}, {5, 5, 16}, {8, 5, 64}, {11, 5, 128}, {17, 5, 256}} {
		if cells, err := Fraction(c[0], c[1], 0); err != nil || len(cells) != c[2] {
			t.Errorf("%d factors at resolution %d: %d cells, want %d (%v)", c[0], c[1], len(cells), c[2], err)
		}
	}
	for _, c := range [][3]int{{0, 3, 0}, {5, 0, 0}, {5, 2, 0}, {5, 0, 12}, {5, 0, 4}, {5, 0, 64}, {5, 0, -8}, {6, 5, 16}, {32, 8, 0}, {32, 0, 1 << 32}} {
		var bad interface{ BadInput() bool }
		if _, err := Fraction(c[0], c[1], c[2]); !errors.As(err, &bad) {
			t.Errorf("Fraction%v gives %v", c, err)
		}
	}
}

func twoLevelFactors(n int) (factors []Factor) {
	for f := range n {
		factors = append(factors, Factor{string(rune('a' + f)), []string{"low", "high"}, f%2 == 0})
	}
	return factors
}

func TestFractionRecoversPlantedEffectsWithTheirSigns(t *testing.T) {
	cells, err := Fraction(6, 4, 0)
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(4, 4))
	for flipped := range 6 { // each flip gives another member of the family of fractions
		for _, levels := range cells {
			levels[flipped] ^= 1
		}
		rng.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
		d := dataset(twoLevelFactors(6), cells, 4, func(l []int, _ int) float64 {
			return 100 + 8*float64(l[5]) - 4*float64(l[1]) + float64((2*l[0]-1)*(2*l[4]-1)) + 0.01*rng.NormFloat64()
		})
		doc := analyze(t, d)
		says(t, doc, "Moving f from low to high changes it by 8", "The interaction a × e", "this cannot be told from", "resolution IV")
		for _, row := range rows(t, doc, "effects")[:15] {
			if want := map[string]float64{"f": 8, "b": -4, "a:e": 2}[row["term"]]; !(math.Abs(finite(row["effect"])-want) < 0.02) {
				t.Errorf("%v, want %v", row, want)
			}
		}
		product := func(word string, levels []int) int {
			word, negative := strings.CutPrefix(word, "-")
			sign := map[bool]int{false: 1, true: -1}[negative]
			for name := range strings.SplitSeq(word, ":") {
				sign *= 2*levels[name[0]-'a'] - 1
			}
			return sign
		}
		for _, row := range rows(t, doc, "aliases") {
			for alias := range strings.SplitSeq(row["aliases"], ", ") {
				if slices.ContainsFunc(cells, func(levels []int) bool { return product(alias, levels) != product(row["term"], levels) }) {
					t.Errorf("%s is no alias of %s", alias, row["term"])
				}
			}
		}
	}
}

func TestIrregularCellsAreRefused(t *testing.T) {
	for _, cells := range [][][]int{
		{{0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {1, 0, 0}}, // one factor at a time
		{{0, 0, 0}, {0, 0, 1}, {1, 1, 0}, {1, 1, 1}}, // two factors coincide
		{{0, 0, 0}, {0, 1, 1}, {1, 0, 1}, {1, 0, 1}}, // a cell twice
	} {
		if _, err := Analyze(dataset(twoLevelFactors(3), cells, 2, func([]int, int) float64 { return 1 }), Options{}); !errors.Is(err, errIrregular) {
			t.Errorf("%v gives %v", cells, err)
		}
	}
}
