package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"harness/experiments/figures"
	"harness/experiments/internal/atomicfile"
)

// Write stores the document in dir. Every file is first written in a hidden folder, so a failure leaves the earlier
// results whole. Outputs of an earlier run that this one does not replace are removed; no other file is touched.
//
// The tables and further files are written one after the other, so their functions need not be safe for concurrent use.
func Write(dir string, d *Document, o Options) error {
	if err := o.Check(); err != nil {
		return err
	}
	p, err := prepared(d)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return badInput("cannot make the output folder: %v; choose another", err)
	}
	earlier, err := earlierOutputs(dir)
	if err != nil {
		return err
	}
	o.Tables, o.Figures = union(o.Tables, p.formats.Tables), union(o.Figures, p.formats.Figures)
	batches, err := plan(p, o)
	if err != nil {
		return err
	}
	removeAbandoned(dir)
	staging, err := os.MkdirTemp(dir, stagingPrefix)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	defer os.RemoveAll(staging)
	if err := stage(staging, batches, o.Jobs); err != nil {
		return fmt.Errorf("the results in %s are unchanged: %w", dir, err)
	}
	m := storedManifest{FormatVersion: formatVersion, Manifest: p.Manifest, Synthetic: p.Synthetic, Warnings: p.Warnings}
	for _, f := range slices.Concat(batches...) {
		m.Outputs = append(m.Outputs, f.Name)
	}
	slices.Sort(m.Outputs)
	return exchange(dir, staging, m, earlier)
}

// plan lists the files to write. The files of a batch are written in order, and the batches at the same time.
func plan(d *Document, o Options) ([][]File, error) {
	var tables []File
	sums := map[string]*checksum{}
	for _, t := range d.tables() {
		for _, f := range o.filesOf(t) {
			tables = append(tables, File{f.name, func(w io.Writer) error {
				if f.ending == ".csv" {
					sums[t.Name] = new(checksum)
					w = io.MultiWriter(w, sums[t.Name])
				}
				return f.write(w, t, d.Synthetic)
			}})
		}
	}
	first := append(tables, d.Files...)
	first = append(first, File{documentFile, func(w io.Writer) error { return writeDocument(w, d, o, sums) }})
	var drawings [][]File
	pictures := map[string]func() *figures.Picture{}
	for _, s := range d.Sections {
		for i := range s.Figures {
			f := &s.Figures[i]
			*f = figures.Thin(*f) // what is drawn now is what is stored, so it can be drawn again to the byte
			pictures[f.Name] = sync.OnceValue(func() *figures.Picture { return figures.Draw(*f) })
			for _, format := range o.figureFormats() {
				write := func(w io.Writer) error { return figureFormats()[format](pictures[f.Name](), w) }
				drawings = append(drawings, []File{{figureFile(f.Name, format), write}})
			}
		}
	}
	batches := [][]File{first}
	if !o.NoReport {
		batches[0] = append(first, File{"report.html", func(w io.Writer) error { return writeHTML(w, d, o, pictures) }})
		batches = append(batches, drawings...)
	}
	taken := names{manifestFile: true}
	for _, f := range slices.Concat(batches...) {
		if !ours(f.Name) || taken[f.Name] {
			return nil, fmt.Errorf("an output cannot be named %q", f.Name)
		}
		taken[f.Name] = true
	}
	return batches, nil
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// ours reports whether an output may have this name: inside the folder, and outside the runner's journal.
func ours(name string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(name), "/")
	return filepath.IsLocal(name) && path.Clean(name) == name && !strings.EqualFold(first, "journal") && name != manifestFile
}

func stage(staging string, batches [][]File, jobs int) error {
	if jobs <= 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	var group errgroup.Group
	group.SetLimit(jobs)
	for _, batch := range batches {
		group.Go(func() error {
			for _, f := range batch {
				if err := atomicfile.Write(filepath.Join(staging, f.Name), f.Write); err != nil {
					return fmt.Errorf("writing %s: %w", f.Name, errors.Unwrap(err))
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// exchange moves the staged files into place. Meanwhile the manifest is marked incomplete and lists the old files with
// the new, so that after a crash the mixture cannot pass for a result, and the next run still clears it.
func exchange(dir, staging string, m storedManifest, earlier []string) error {
	meanwhile := m
	meanwhile.Outputs = union(earlier, m.Outputs)
	if err := meanwhile.write(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range earlier {
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || !ours(name) || slices.Contains(m.Outputs, name) || m.hasInput(info) {
			continue
		}
		if err := root.Remove(name); err != nil {
			return err
		}
		_ = root.Remove(path.Dir(name)) // succeeds only for a subfolder that is now empty
	}
	for _, name := range m.Outputs {
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(staging, name), target); err != nil {
			return err
		}
	}
	m.Complete = true
	return m.write(dir)
}

// hasInput protects an earlier output that this run has read, as when runs.csv is analysed into its own folder.
func (m storedManifest) hasInput(file fs.FileInfo) bool {
	for _, input := range m.Inputs {
		if info, err := os.Stat(input.Path); err == nil && os.SameFile(info, file) {
			return true
		}
	}
	return false
}

const stagingPrefix = ".harness-writing-"

// removeAbandoned clears what killed processes left half written. A recent folder may belong to a live one.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
