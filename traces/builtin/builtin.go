// Package builtin generates stand-ins for public traces, so that a study runs with no download.
//
// A stand-in is synthetic: it is drawn, always the same, from a small profile of the real trace and holds none of its
// rows. The profiles are the JSON files beside this one; `go test ./traces/builtin -update` measures them again.
package builtin

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"harness/traces"
)

// Prefix marks the name of a stand-in where a file name could stand: "builtin:burstgpt".
const Prefix = "builtin:"

//go:embed *.json
var profiles embed.FS

// Names returns the names of the stand-ins, without [Prefix].
func Names() []string { return []string{"burstgpt", "sharegpt"} }

// Load generates the stand-in of the given name, with or without [Prefix].
func Load(name string) (*traces.Table, error) {
	name = strings.TrimPrefix(name, Prefix)
	data, err := profiles.ReadFile(name + ".json")
	if err != nil {
		choices := Prefix + strings.Join(Names(), " or "+Prefix)
		return nil, &traces.Error{Problem: fmt.Sprintf("there is no built-in trace %q; choose %s", name, choices)}
	}
	var p profile
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("profile of %s: %w", name, err)
	}
	t := p.generate()
	sum := sha256.Sum256(data)
	t.Origin = traces.Origin{
		Format:    "builtin",
		Files:     []traces.File{{Path: Prefix + name, SHA256: hex.EncodeToString(sum[:])}},
		Rows:      t.Len(),
		Synthetic: fmt.Sprintf("%s%s is synthetic, drawn from a profile of %s", Prefix, name, describe(name)),
	}
	return t, nil
}

func describe(name string) string {
	if name == "burstgpt" {
		return "BurstGPT's first week (Wang et al., KDD 2025). " +
			"For the real trace, run `harness trace pull burstgpt` and pass --trace pulled:burstgpt, or pass your own file."
	}
	return "300 ShareGPT requests (from LLMServingSim, KAIST). For real lengths, pass a ShareGPT file with --trace."
}
