package report

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"harness/experiments/internal/atomicfile"
	"harness/stats"
)

const manifestFile = "manifest.json"

// storedManifest is manifest.json.
type storedManifest struct {
	FormatVersion int `json:"format_version"`
	Manifest
	Synthetic string          `json:"synthetic,omitempty"`
	Warnings  []stats.Warning `json:"warnings"`
	Outputs   []string        `json:"outputs"`  // the files that are ours to replace or remove, with forward slashes
	Complete  bool            `json:"complete"` // false while old outputs are being exchanged for new
}

func (m storedManifest) write(dir string) error {
	m.Study, m.Inputs, m.Warnings = finite(m.Study), list(m.Inputs), list(m.Warnings)
	return atomicfile.Write(filepath.Join(dir, manifestFile), func(w io.Writer) error { return encode(w, m) })
}

// CheckFolder returns the error with which [Write] would refuse dir for its manifest, so that no work need be wasted.
func CheckFolder(dir string) error {
	_, err := earlierOutputs(dir)
	return err
}

// earlierOutputs lists what an earlier run wrote in dir. It refuses a manifest of another program or a newer version.
func earlierOutputs(dir string) ([]string, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !json.Valid(data) {
		return nil, nil // damaged: nothing in the folder is known to be ours, so nothing is removed
	}
	var m storedManifest
	err = decodeVersioned(path, data, &m)
	return m.Outputs, err
}

// decodeVersioned looks at format_version before anything else, whose shape a newer version may have changed.
func decodeVersioned(path string, data []byte, into any) error {
	var head struct {
		Version int `json:"format_version"`
	}
	err := json.Unmarshal(data, &head)
	switch {
	case err != nil:
	case head.Version > formatVersion:
		return badInput("%s has format version %d, and this harness reads up to %d; use a newer harness, or another folder", path, head.Version, formatVersion)
	case head.Version < 1:
		return badInput("%s has no format_version, so harness did not write it; use another folder", path)
	default:
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return badInput("%s is damaged or not from harness (%v); remove it and run the command again, or use another folder", path, err)
	}
	return nil
}
