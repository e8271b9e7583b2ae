package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"harness/stats/testenv"
)

func TestAShellReadsWordsBackAsTheyAre(t *testing.T) {
	shell := testenv.Program(t, "sh")
	word := rapid.StringOfN(rapid.RuneFrom([]rune("a1 \t\n'\"\\$`%*?~#&;|<>(){}[]!=-é")), 0, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 20).Draw(t, "words")
		output, err := exec.Command(shell, "-c", `printf '%s\0' `+shellWords(words...)).Output()
		if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(output) != want {
			t.Fatalf("got %q, %v", output, err)
		}
	})
}

func TestTheQueueIsReadInAnyOrder(t *testing.T) {
	testenv.Program(t, "sh")
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for listing, want := range map[string]queue{
		"10 N/A s-f0-a1-merge\n9 7 s-f0-a1-shard\n9 2 s-f0-a1-shard": {shards: []int{2, 7}, arrays: []string{"9"}, merge: "10"},
		"10 2 s-f0-a1-shard\n8 7 s-f0-a1-shard\n9 N/A s-f0-a1-merge": {shards: []int{2, 7}, arrays: []string{"8", "10"}},
		"5 0 s-f0-b2-shard\n5 1 s-f0-b2-shard\n6 0 s-e9-a1-shard":    {foreign: []string{"5"}},
		"7 N/A some other job": {},
	} {
		if err := os.WriteFile(filepath.Join(dir, "squeue"), []byte("#!/bin/sh\necho "+shellWords(listing)), 0o777); err != nil {
			t.Fatal(err)
		}
		if got, err := readQueue(t.Context(), "f0", "a1"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v; want %+v", listing, got, err, want)
		}
	}
}
