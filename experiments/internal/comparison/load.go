package comparison

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"harness/experiments/internal/benchserve"
	"harness/stats"
	"harness/traces"
	"harness/traces/textfile"
)

// maxFileBytes leaves room for the generated texts of --save-detailed.
const maxFileBytes = 1 << 30

// Load reads one side: a file of benchmark results, a folder of such files, or a result folder with a runs.csv.
func Load(path string) (Side, error) {
	s := Side{Name: filepath.Clean(path)}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return s, unreadable(path, err)
	case filepath.Base(path) == "runs.csv":
		return s, s.readResults(filepath.Dir(path))
	case !info.IsDir():
		err = s.readBench(path)
	case exists(filepath.Join(path, "runs.csv")):
		return s, s.readResults(path)
	default:
		err = s.readBenchFolder(path)
	}
	s.dropCopies()
	return s, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if inner, ok := errors.AsType[*traces.Error](err); ok {
		return &traces.Error{File: path, Line: inner.Line, Problem: inner.Problem}
	}
	return &traces.Error{File: path, Problem: fmt.Sprintf("cannot be read: %v; check the path", err)}
}

// read returns a file as UTF-8 and records its checksum.
func (s *Side) read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer f.Close()
	tooLarge := &traces.Error{File: path, Problem: "is larger than 1 GiB; save the results without --save-detailed"}
	if info, err := f.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, unreadable(path, err)
	} else if len(data) > maxFileBytes {
		return nil, tooLarge
	}
	sum := sha256.Sum256(data)
	s.Inputs = append(s.Inputs, traces.File{Path: path, SHA256: hex.EncodeToString(sum[:])})
	if data, err = textfile.Decode(data); err != nil {
		return nil, unreadable(path, err)
	}
	return data, nil
}

func (s *Side) readBench(path string) error {
	text, err := s.read(path)
	if err != nil {
		return err
	}
	results, err := benchserve.Parse(path, text)
	for _, r := range results {
		s.Runs = append(s.Runs, Run{Settings: r.Settings, Figures: r.Figures, Seed: r.Settings["seed"]})
	}
	return err
}

func (s *Side) readBenchFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unreadable(dir, err)
	}
	ours := exists(filepath.Join(dir, "manifest.json"))
	if ours {
		if _, err := s.readManifest(dir); err != nil {
			return err
		}
	}
	var skipped []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || name == "manifest.json" ||
			!slices.Contains([]string{".json", ".jsonl", ".txt", ".log", ".out", ".md"}, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		err := s.readBench(filepath.Join(dir, name))
		if fault, ok := errors.AsType[*traces.Error](err); ok && fault.Problem == benchserve.NoResult {
			skipped, s.Inputs = append(skipped, name), s.Inputs[:len(s.Inputs)-1]
		} else if err != nil {
			return err
		}
	}
	if len(s.Runs) == 0 {
		return &traces.Error{File: dir, Problem: "has no runs.csv and no file with results of `vllm bench serve`; name the folder that holds them"}
	}
	if len(skipped) > 0 && !ours {
		s.Warnings = append(s.Warnings, stats.Warning{Code: "skipped-files", Detail: fmt.Sprintf("in %s, no benchmark result was found in %s", dir, listed(skipped))})
	}
	return nil
}

// dropCopies keeps one of each set of runs that agree in every measurement. No real server repeats itself so, and
// copies would make the spread look like zero. A log and the JSON of the same run agree to the table's two decimals.
func (s *Side) dropCopies() {
	seen, before := map[string]bool{}, len(s.Runs)
	s.Runs = slices.DeleteFunc(s.Runs, func(r Run) bool {
		f := r.Figures
		key := fmt.Sprint(f)
		if f["ttft_mean"] > 0 && f["duration"] > 0 && f["output_throughput"] > 0 {
			key = fmt.Sprintf("%.2f %.2f %.2f %.2f", 1000*f["ttft_mean"], 1000*f["tpot_mean"], f["duration"], f["output_throughput"])
		}
		copied := seen[key]
		seen[key] = true
		return copied
	})
	if n := before - len(s.Runs); n > 0 {
		s.Warnings = append(s.Warnings, stats.Warning{Code: "copied-runs", Detail: fmt.Sprintf("%s: left out %s whose figures repeat those of another", s.Name, count(n, "run"))})
	}
}

// readManifest takes over the doubts of a result folder, and returns its study as dotted keys.
func (s *Side) readManifest(dir string) (map[string]string, error) {
	path := filepath.Join(dir, "manifest.json")
	text, err := s.read(path)
	if err != nil {
		return nil, err
	}
	var m struct {
		Format    int `json:"format_version"`
		Version   string
		Study     map[string]any
		Inputs    []traces.File
		Synthetic string
		Warnings  []stats.Warning
		Complete  *bool
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	switch err := decoder.Decode(&m); {
	case m.Format > 1:
		return nil, &traces.Error{File: path, Problem: "has a newer format than this program reads; upgrade harness"}
	case err != nil || m.Format < 1 || (m.Complete != nil && !*m.Complete):
		return nil, &traces.Error{File: path, Problem: "is damaged, unfinished or not from harness; run the study again"}
	}
	s.Simulated, s.Synthetic = true, m.Synthetic
	for _, w := range m.Warnings {
		w.Detail = s.Name + ": " + w.Detail
		s.Warnings = append(s.Warnings, w)
	}
	study := map[string]string{"harness_version": m.Version}
	delete(m.Study, "factors") // each run has its own levels
	flatten(study, "", m.Study)
	for _, input := range m.Inputs {
		study[checksumPrefix+filepath.Base(input.Path)] = input.SHA256[:min(12, len(input.SHA256))]
	}
	return study, nil
}

const checksumPrefix = "checksum of "

func flatten(into map[string]string, key string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, inner := range value {
			flatten(into, strings.TrimPrefix(key+"."+name, "."), inner)
		}
	case []any:
		if len(value) == 1 {
			flatten(into, key, value[0])
			return
		}
		text, _ := json.Marshal(value) // it came from JSON
		into[key] = string(text)
	default:
		into[key] = fmt.Sprint(value)
	}
}

// readResults reads runs.csv, whose columns are the factors, then replication, then the metrics.
func (s *Side) readResults(dir string) error {
	study, err := s.readManifest(dir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, "runs.csv")
	text, err := s.read(path)
	if err != nil {
		return err
	}
	table, err := textfile.ReadTable(path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	replication, err := table.Column("replication")
	if err != nil {
		return err
	}
	if len(table.Rows) == 0 {
		return &traces.Error{File: path, Problem: "has no runs; run the study again"}
	}
	cells := map[string]map[string]string{} // the runs of a cell share its settings
	for _, row := range table.Rows {
		id := strings.Join(row[:replication], "\x00")
		if cells[id] == nil {
			cells[id] = withLevels(study, table.Header[:replication], row)
		}
		s.Runs = append(s.Runs, Run{Settings: cells[id], Figures: map[string]float64{}, Seed: cells[id]["seed"] + "/" + row[replication]})
	}
	for column := replication + 1; column < len(table.Header); column++ {
		numbers, err := table.Numbers(column)
		if err != nil {
			return err
		}
		for i, x := range numbers {
			if !math.IsNaN(x) {
				s.Runs[i].Figures[table.Header[column]] = x
			}
		}
	}
	return nil
}

// withLevels returns the settings of a cell. A level replaces everything below its key.
func withLevels(study map[string]string, factors, levels []string) map[string]string {
	cell := map[string]string{}
	for key, value := range study {
		if !slices.ContainsFunc(factors, func(factor string) bool { return strings.HasPrefix(key, factor+".") }) {
			cell[key] = value
		}
	}
	for i, factor := range factors {
		cell[factor] = benchserve.Canonical(levels[i])
	}
	return cell
}
