package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"harness/stats/testenv"
)

func TestAStudyOnRealSlurmEqualsALocalRun(t *testing.T) {
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "bash"} {
		testenv.Program(t, program)
	}
	// When the first process of a process namespace ends, the kernel ends all others.
	isolated := []string{"--net", "--uts", "--pid", "--mount-proc", "--kill-child"}
	if exec.Command("unshare", append(isolated, "true")...).Run() != nil {
		testenv.Missing(t, "the privilege to make namespaces")
	}
	t.Parallel()
	script, err := filepath.Abs("testdata/slurm/study.sh")
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "slurm") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	harness(t, "init", "--out", dir)
	troubled, calm := filepath.Join(dir, oddName), filepath.Join(dir, `back\slash %j`)

	cmd := exec.CommandContext(t.Context(), "unshare", append(isolated, "bash", script, troubled, calm)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { // those of a real cluster around the test
		return strings.HasPrefix(v, "SLURM_") || strings.HasPrefix(v, "SBATCH_") || strings.HasPrefix(v, "SQUEUE_")
	})
	if output, err := cmd.CombinedOutput(); err != nil {
		logs, _ := filepath.Glob(filepath.Join(dir, "servers", "*.log"))
		for _, path := range logs {
			log := readFile(t, path)
			t.Logf("%s ends:\n%s", filepath.Base(path), log[max(0, len(log)-1500):])
		}
		t.Fatalf("%v\n%s", err, output)
	}
	want := t.TempDir()
	harness(t, "factorial", filepath.Join(dir, "study.yaml"), "--no-report", "--out", want)
	sameTables(t, troubled, want)
	sameTables(t, calm, want)
}
