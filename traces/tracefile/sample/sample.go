// Package sample writes made-up files in the shapes of public traces, of any size, for measuring speed and memory.
// The same arguments give the same bytes. The numbers model nothing: do not run studies on them.
package sample

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
)

// BurstGPT writes a CSV file with BurstGPT's six columns and so many rows, of which about 5% have no output.
func BurstGPT(w io.Writer, rows int) error {
	random := rand.New(rand.NewPCG(1, 1))
	out := bufio.NewWriterSize(w, 1<<16)
	if _, err := out.WriteString("Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"); err != nil {
		return err
	}
	at := 0.0
	for range rows {
		at += random.ExpFloat64() * (2 + 1.8*math.Sin(at*2*math.Pi/86400))
		model, logType := "ChatGPT", "API log"
		if random.IntN(5) == 0 {
			model = "GPT-4"
		}
		if random.IntN(8) == 0 {
			logType = "Conversation log"
		}
		input, output := lognormal(random, 400, 1), lognormal(random, 120, 1.1)
		if random.IntN(20) == 0 {
			output = 0
		}
		if _, err := fmt.Fprintf(out, "%d,%s,%d,%d,%d,%s\n", int64(at), model, input, output, input+output, logType); err != nil {
			return err
		}
	}
	return out.Flush()
}

// ShareGPT writes an indented JSON array of conversations, and stops at the first that takes it past size bytes.
// The text is made of 200,000 invented words with the frequencies of Zipf's law, with numbers and escapes among them.
func ShareGPT(w io.Writer, size int64) error {
	random := rand.New(rand.NewPCG(2, 2))
	words := inventWords(random, 200_000)
	text := []byte("[")
	for n := 0; n == 0 || size > 0; n++ {
		if n > 0 {
			text = append(text[:0], ',')
		}
		text = fmt.Appendf(text, "\n  {\n    \"id\": \"c%d\",\n    \"conversations\": [", n)
		for turn := range 2 * lognormal(random, 2.5, 0.8) {
			from, length := "human", lognormal(random, 25, 1.3)
			if turn%2 == 1 {
				from, length = "gpt", lognormal(random, 170, 0.7)
			}
			text = fmt.Appendf(text, "\n      {\n        \"from\": %q,\n        \"value\": \"", from)
			text = append(appendProse(text, random, words, length), "\"\n      },"...)
		}
		text = append(text[:len(text)-1], "\n    ]\n  }"...)
		if _, err := w.Write(text); err != nil {
			return err
		}
		size -= int64(len(text))
	}
	_, err := io.WriteString(w, "\n]\n")
	return err
}

func lognormal(random *rand.Rand, median, sigma float64) int {
	return int(min(math.Ceil(median*math.Exp(sigma*random.NormFloat64())), 100*median))
}

// inventWords makes the common words the short ones.
func inventWords(random *rand.Rand, n int) []string {
	const consonants, vowels = "tnsrhldcmfpgwb", "eaoiu"
	words := make([]string, n)
	for i := range words {
		var word []byte
		for range 1 + int(math.Log10(float64(i+1))*0.7) {
			word = append(word, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
		words[i] = string(word)
	}
	return words
}

func appendProse(text []byte, random *rand.Rand, words []string, length int) []byte {
	for range length {
		rank := math.Exp(random.Float64() * math.Log(float64(len(words))))
		text = append(text, words[int(rank)-1]...)
		switch random.IntN(100) {
		case 0, 1, 2, 3:
			text = append(text, ". "...)
		case 4, 5, 6, 7:
			text = append(text, ", "...)
		case 8, 9:
			text = append(text, `.\n\n`...)
		case 10:
			text = append(text, ` \"caf\u00e9\" 数据 `...)
		case 11:
			text = append(strconv.AppendInt(append(text, ' '), random.Int64N(3000), 10), ' ')
		default:
			text = append(text, ' ')
		}
	}
	return text
}
