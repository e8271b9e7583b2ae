package tokens

import (
	"testing"

	"github.com/tiktoken-go/tokenizer/codec"
)

// Counting word by word must give what the tokenizer gives for the whole text.
func FuzzCountByWords(f *testing.F) {
	for _, text := range []string{
		"", " ", "hello  world ", "it's  'll a.\n\n b \n c", "x\t y\u00a0 z\u3000 字 字", "1234 5678 (a) !! \r\n\r\n  def f():\n    return", "a \xff b",
	} {
		f.Add(text)
	}
	whole, byWords := codec.NewCl100kBase(), NewBPE(5)
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := whole.Count(text)
		if got, err := byWords.Count([]byte(text)); err != nil || got != want {
			t.Fatalf("got %d, %v; want %d", got, err, want)
		}
	})
}

func TestEstimateCountsCharactersAndRoundsUp(t *testing.T) {
	if got, _ := Estimate(2).Count([]byte("字字字字a")); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
