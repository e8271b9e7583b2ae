package tracefile_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"harness/traces"
	"harness/traces/tracefile"
)

func save(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, o traces.Options, paths ...string) *traces.Table {
	t.Helper()
	table, err := tracefile.Load(t.Context(), paths, o, nil)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// wantFault loads a file that must be refused, by name, with a message that holds all the parts.
func wantFault(t *testing.T, path string, o traces.Options, parts ...string) {
	t.Helper()
	_, err := tracefile.Load(t.Context(), []string{path}, o, nil)
	var fault *traces.Error
	if !errors.As(err, &fault) || fault.File != path {
		t.Fatalf("got the error %v, want a fault in the file", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the message %q lacks %q", err, part)
		}
	}
}

// difference names the first column in which two tables differ.
func difference(got, want *traces.Table) string {
	same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
	a, b := reflect.ValueOf(*got), reflect.ValueOf(*want)
	for i := range a.NumField() {
		x, y := a.Field(i).Interface(), b.Field(i).Interface()
		equal := reflect.DeepEqual(x, y)
		if floats, ok := x.([]float64); ok {
			equal = slices.EqualFunc(floats, y.([]float64), same)
		}
		if name := a.Type().Field(i).Name; !equal && name != "Origin" {
			return fmt.Sprintf("%s is %.300s, want %.300s", name, fmt.Sprint(x), fmt.Sprint(y))
		}
	}
	return ""
}

func checkSame(t testing.TB, got, want *traces.Table) {
	t.Helper()
	if d := difference(got, want); d != "" {
		t.Error(d)
	}
}

func checkRoundTrips(t testing.TB, want *traces.Table, endings ...string) {
	t.Helper()
	dir := t.TempDir()
	for _, ending := range endings {
		path := filepath.Join(dir, "copy."+ending)
		if err := tracefile.Write(path, want, ""); err != nil {
			t.Fatal(err)
		}
		if d := difference(load(t, traces.Options{}, path), want); d != "" {
			t.Errorf("through %s: %s", ending, d)
		}
	}
}
