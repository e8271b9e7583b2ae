// Package tokens counts the tokens of a text, offline.
package tokens

import (
	"math"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

// A Counter is for one goroutine.
type Counter interface {
	Count(text []byte) (int, error)
}

// An Estimate is a number of characters per token.
type Estimate float64

// Count returns the characters of text divided by the estimate, rounded up.
func (e Estimate) Count(text []byte) (int, error) {
	return int(min(math.Ceil(float64(utf8.RuneCount(text))/float64(e)), 1<<40)), nil
}

// BPE counts as the cl100k_base tokenizer does. No token of it reaches from a visible character into a following
// space, so a text's count is the sum over its words, and words can be remembered.
type BPE struct {
	codec    *codec.Codec
	words    map[string]int32
	maxWords int
}

// NewBPE returns a counter that remembers up to maxWords words. The first call builds the vocabulary.
func NewBPE(maxWords int) *BPE {
	return &BPE{codec: codec.NewCl100kBase(), words: map[string]int32{}, maxWords: maxWords}
}

// Count returns the number of tokens, with no chat template or special tokens.
func (b *BPE) Count(text []byte) (int, error) {
	const longestWord = 1 << 20 // the tokenizer needs about 40 bytes per byte of a word; a cut adds a token or two
	total, start := 0, 0
	for i := 1; i <= len(text); i++ {
		if i < len(text) && i-start < longestWord && (text[i] != ' ' || text[i-1] <= ' ' || text[i-1] > '~') {
			continue
		}
		n, err := b.countWord(text[start:i])
		if err != nil {
			return 0, err
		}
		total, start = total+n, i
	}
	return total, nil
}

func (b *BPE) countWord(word []byte) (int, error) {
	const longestKept = 40
	if n, ok := b.words[string(word)]; ok {
		return int(n), nil
	}
	key := string(word)
	n, err := b.codec.Count(key)
	if err == nil && len(key) <= longestKept {
		if len(b.words) >= b.maxWords {
			clear(b.words)
		}
		b.words[key] = int32(n)
	}
	return n, err
}
