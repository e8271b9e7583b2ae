// Package catalog knows a few public traces by name, and keeps verified copies of them in the user's cache.
package catalog

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"harness/traces"
)

// A Trace is a public file at a fixed commit, with the checksum that its bytes must have.
type Trace struct {
	Name    string
	About   string
	Credit  string // whom to cite
	Licence string

	Repository, Commit, Path string // on GitHub

	SHA256  string // in hexadecimal; "" if only GitBlob is known
	GitBlob string // git's SHA-1 id of the content
}

// Traces lists the catalog.
func Traces() []Trace {
	const azure, azureCommit = "Azure/AzurePublicDataset", "b469a113cedca53ddc3bdea71a143dc4b7d8700c"
	const splitwise = `Patel et al., "Splitwise", ISCA 2024`
	return []Trace{{
		Name: "burstgpt", About: "BurstGPT_1: ChatGPT and GPT-4 traffic",
		Credit: `Wang et al., "BurstGPT", KDD 2025`, Licence: "CC BY 4.0",
		Repository: "HPMLL/BurstGPT", Commit: "e92f533b6c85ea7f4164fb3d97d1aa2c3edacbc8", Path: "data/BurstGPT_1.csv",
		GitBlob: "f95dd2c84454b067fdd0973858c55ecfe31bdad7",
	}, {
		Name: "azure-conv", About: "Azure 2023: a conversation service", Credit: splitwise, Licence: "CC BY 4.0",
		Repository: azure, Commit: azureCommit, Path: "data/AzureLLMInferenceTrace_conv.csv",
		SHA256: "2f1e5b666d4e3055fdbba98598ce2ec307767b9064e03e2fa46676dbcc7d0bf8",
	}, {
		Name: "azure-code", About: "Azure 2023: a coding service", Credit: splitwise, Licence: "CC BY 4.0",
		Repository: azure, Commit: azureCommit, Path: "data/AzureLLMInferenceTrace_code.csv",
		SHA256: "54e9a6d2a4bd06ba1e060304b900abbc74cbea53de96506e60fe5bb4f2277fb6",
	}, {
		Name: "mooncake", About: "Mooncake: conversations with prefix ids", Credit: "kvcache-ai/Mooncake, FAST 2025", Licence: "Apache-2.0",
		Repository: "kvcache-ai/Mooncake", Commit: "3b5a594133958449a1feaf1c9e0fc1b553e34a28", Path: "FAST25-release/traces/conversation_trace.jsonl",
		SHA256: "b8cbb061a85206d729d91cdc2981f43c9e0d99209dce588d3af5f7934408b9df",
	}}
}

// Find returns the trace of that name, in any letter case.
func Find(name string) (Trace, error) {
	var names []string
	for _, t := range Traces() {
		if strings.EqualFold(t.Name, name) {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return Trace{}, &traces.Error{Problem: fmt.Sprintf("no public trace is named %q; choose one of %s", name, strings.Join(names, ", "))}
}

// Dir returns the folder of pulled traces: harness/traces in the user's cache.
func Dir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", &traces.Error{Problem: fmt.Sprintf("there is no cache folder for pulled traces (%v); set one of those variables", err)}
	}
	return filepath.Join(cache, "harness", "traces"), nil
}

// In returns where the trace is kept in a folder.
func (t Trace) In(dir string) string { return filepath.Join(dir, t.Name+path.Ext(t.Path)) }

// Path returns the file in [Dir] of a trace that has been pulled. It never downloads.
func Path(name string) (string, error) {
	t, err := Find(name)
	if err != nil {
		return "", err
	}
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(t.In(dir)); err != nil {
		return "", &traces.Error{File: "pulled:" + name, Problem: fmt.Sprintf("is not in %s; run harness trace pull %s", dir, t.Name)}
	}
	return t.In(dir), nil
}
