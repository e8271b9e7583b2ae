package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"harness/stats/testenv"
)

// mainStudy returns the arguments that run the main study into dir.
func mainStudy(t *testing.T, dir string, more ...string) []string {
	return slices.Concat([]string{"factorial", filepath.Join(testenv.Root(t), "configs", "study.yaml"), "--no-report", "--out", dir}, more)
}

func sameTables(t *testing.T, got, want string) {
	t.Helper()
	for _, name := range []string{"runs.csv", "cells.csv", "anova.csv", "pairs.csv", "manifest.json"} {
		if readFile(t, filepath.Join(got, name)) != readFile(t, filepath.Join(want, name)) {
			t.Errorf("%s differs", name)
		}
	}
}

func counts(t *testing.T, stdout string) (simulated, reused int) {
	t.Helper()
	var summary struct {
		Simulated int `json:"runs_simulated"`
		Reused    int `json:"runs_reused"`
	}
	if err := json.Unmarshal([]byte(stdout), &summary); err != nil {
		t.Fatal(err)
	}
	return summary.Simulated, summary.Reused
}

func journalBytes(dir string) (total int64) {
	paths, _ := filepath.Glob(filepath.Join(dir, "journal", "*.runs"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestJobsAndShardsChangeNoByte(t *testing.T) {
	want := t.TempDir()
	harness(t, mainStudy(t, want, "--jobs", "1")...)
	two := t.TempDir()
	harness(t, mainStudy(t, two, "--jobs", "2")...)
	sameTables(t, two, want)
	for _, shards := range []int{1, 3, 7} {
		dir := t.TempDir()
		for i := shards - 1; i >= 0; i-- {
			harness(t, mainStudy(t, dir, "--shard", fmt.Sprintf("%d/%d", i, shards))...)
		}
		if simulated, reused := counts(t, harness(t, "merge", dir, "--no-report", "--json")); simulated != 0 || reused != 180 {
			t.Errorf("merging %d shards simulated %d runs and reused %d", shards, simulated, reused)
		}
		sameTables(t, dir, want)
	}
}

func TestKilledAtTwentyMomentsEndsAsIfUninterrupted(t *testing.T) {
	size := []string{"--set", "replications=600"}
	want, dir := t.TempDir(), t.TempDir()
	began := time.Now()
	harness(t, mainStudy(t, want, size...)...)
	whole := time.Since(began)

	random := rand.New(rand.NewPCG(1, 2))
	killed := 0
	for attempt := 0; killed < 20; attempt++ {
		if attempt == 200 {
			t.Fatalf("only %d of %d processes were still running when killed", killed, attempt)
		}
		before := journalBytes(dir)
		cmd := exec.Command("harness", mainStudy(t, dir, size...)...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// Every other kill waits for the first new record, so that some surely fall among the runs.
		for limit := time.Now().Add(whole); attempt%2 == 1 && journalBytes(dir) == before && time.Now().Before(limit); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.Int64N(int64(whole / 12))))
		_ = cmd.Process.Kill() // it may have ended
		if cmd.Wait() != nil {
			killed++
		}
	}
	if _, reused := counts(t, harness(t, mainStudy(t, dir, append(size, "--json")...)...)); reused == 0 {
		t.Error("no run survived")
	}
	sameTables(t, dir, want)
}

func TestAWriteThatFailsMidwayLosesNoFinishedRun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a limit on file size")
	}
	want, dir := t.TempDir(), t.TempDir()
	harness(t, mainStudy(t, want)...)
	limited := append([]string{"-c", `trap "" XFSZ; ulimit -f 20; exec harness "$@"`, "sh"}, mainStudy(t, dir)...)
	if output, err := exec.Command("sh", limited...).CombinedOutput(); err == nil || strings.Count(string(output), "cannot write the journal") != 1 {
		t.Fatalf("%v\n%s", err, output)
	}
	const pilots, record = 18 * 44, 28 + 8*16 // bytes of the cuts, and of a run with 13 metrics
	written := int(journalBytes(dir)-int64(len("harness journal 1\n"))-pilots) / record
	if _, reused := counts(t, harness(t, mainStudy(t, dir, "--json")...)); reused != written || reused == 0 {
		t.Errorf("%d runs were reused of the %d that reached the disk", reused, written)
	}
	sameTables(t, dir, want)
}

func TestTwoProcessesShareAFolder(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for _, seed := range []string{"seed=1", "seed=2", "seed=1"} {
		wg.Go(func() {
			if output, err := exec.Command("harness", mainStudy(t, dir, "--set", seed)...).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
	wg.Wait()
	last := "seed=1"
	if strings.Contains(readFile(t, filepath.Join(dir, "manifest.json")), `"seed": 2`) {
		last = "seed=2"
	}
	want := t.TempDir()
	harness(t, mainStudy(t, want, "--set", last)...)
	sameTables(t, dir, want)
	for _, seed := range []string{"seed=1", "seed=2"} {
		if simulated, _ := counts(t, harness(t, mainStudy(t, dir, "--set", seed, "--json")...)); simulated != 0 {
			t.Errorf("%d runs of %s were lost", simulated, seed)
		}
	}
}
