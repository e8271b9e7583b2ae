package settings_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"harness/sim/settings"
)

type process struct {
	Count *int    `yaml:"count,shorthand" min:"0"`
	Kind  string  `yaml:"kind,shorthand" enum:"poisson,gamma"`
	Rate  float64 `yaml:"rate" above:"0" inf:"true"`
}

type member struct {
	Name string  `yaml:"name"`
	Load float64 `yaml:"load"`
}

type common struct {
	Seed int64 `yaml:"seed"`
}

type config struct {
	common   `yaml:",inline"`
	Arrivals process            `yaml:"arrivals" doc:"How requests come."`
	Capacity *settings.Limit    `yaml:"capacity" min:"0"`
	Small    int32              `yaml:"small"`
	Files    []string           `yaml:"files" path:"true"`
	Members  []member           `yaml:"members"`
	Limits   map[string]float64 `yaml:"limits" above:"0"`
	Caching  *bool              `yaml:"caching"`
	Raw      *settings.Value    `yaml:"raw"`
}

func parse(t *testing.T, text string) *settings.Value {
	t.Helper()
	v, err := settings.Parse("s.yaml", []byte(text), "base")
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestDecodeReadsEveryForm(t *testing.T) {
	var got config
	err := parse(t, `
seed: 9007199254740993
arrivals: poisson
capacity: .inf
small: 1e3
files: [a.csv, "builtin:x"]
members:
  - &first {name: a, load: 1_000}
  - {<<: *first, name: b}
limits: {p99: 2.5, gone: null}
caching: false
`).Decode(&got)
	want := config{
		common: common{Seed: 9007199254740993}, Arrivals: process{Kind: "poisson"}, Capacity: new(settings.Unlimited), Small: 1000,
		Files: []string{filepath.Join("base", "a.csv"), "builtin:x"}, Members: []member{{"a", 1000}, {"b", 1000}},
		Limits: map[string]float64{"p99": 2.5}, Caching: new(false),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
	text, err := json.Marshal(settings.Plain(got))
	if err != nil {
		t.Fatal(err)
	}
	var again config
	if err := settings.Decode("again", text, &again); err != nil || !reflect.DeepEqual(again, want) {
		t.Errorf("%s reads back as %+v, %v", text, again, err)
	}
}

func TestMistakesAreLocated(t *testing.T) {
	bomb := "raw:\n  a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("  a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		"seed: 1\nsede: 2":         `s.yaml:2:1: unknown key "sede"; did you mean "seed"?`,
		"rate: 2":                  `did you mean "arrivals.rate"?`,
		"arrivals: poison":         `s.yaml:1:11: arrivals: unknown value "poison"; did you mean "poisson"?`,
		"arrivals: -1":             "arrivals: must be at least 0, but is -1",
		"arrivals: {rate: 0}":      "s.yaml:1:18: arrivals.rate: must be above 0",
		"arrivals: {rate: .nan}":   "needs a number or inf",
		"arrivals:\n  rate: 0,5":   "write decimals with a point",
		"seed: 1.5":                "needs a whole number",
		"seed: inf":                "needs a whole number",
		"seed: 1e30":               "out of range",
		"small: 3000000000":        "out of range",
		"seed:":                    "has nothing",
		"seed: [1, 2]":             "has a list",
		"caching: maybe":           "needs true or false",
		"members: [{load: x}]":     "members.0.load: needs a number",
		"limits: 3":                "needs keys and values",
		"seed: 1\nseed: 2":         "s.yaml:2:1: seed: is given twice, first at s.yaml:1:1",
		"seed: 1\n---\nseed: 2":    "s.yaml:3:1: a second YAML document",
		"arrivals:\n\trate: 1":     "indent with spaces",
		"files: [a,\nseed: 1":      "not valid YAML",
		"just words":               "needs keys and values",
		strings.Repeat("#", 2<<20): "larger than 1 MiB",
		"raw: " + strings.Repeat("[", 40) + strings.Repeat("]", 40): "nested deeper",
		bomb: "alias",
	} {
		err := settings.Decode("s.yaml", []byte(text), new(config))
		var bad *settings.Error
		if !errors.As(err, &bad) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestSetReachesEveryKeyAndKeepsTheOriginal(t *testing.T) {
	const text = "{arrivals: poisson, members: [{name: a, load: 1}, {name: b, load: 2}]}"
	base := parse(t, text)
	doc := base
	for _, change := range [][2]string{
		{"arrivals.rate", "inf"}, {"members.b.load", "5"}, {"members.0.load", "4"}, {"limits.a.b", "1"}, {"raw.x.y", "[1.0, 2]"}, {"files", "here.csv"},
	} {
		_, to, err := settings.ParseAssignment("--set", change[0]+"="+change[1], "cwd")
		if err != nil {
			t.Fatal(err)
		}
		if doc, err = settings.Set[config](doc, change[0], to); err != nil {
			t.Fatal(err)
		}
	}
	var got config
	if err := doc.Decode(&got); err != nil {
		t.Fatal(err)
	}
	if got.Arrivals.Kind != "poisson" || !math.IsInf(got.Arrivals.Rate, 1) || got.Members[0].Load != 4 || got.Members[1].Load != 5 ||
		got.Limits["a.b"] != 1 || got.Raw.String() != "{x.y: [1.0, 2]}" || got.Files[0] != filepath.Join("cwd", "here.csv") {
		t.Errorf("got %+v", got)
	}
	if base.YAML() != text {
		t.Errorf("the original became %s", base.YAML())
	}
	for key, want := range map[string]string{"arrivals.rat": `"rate"`, "members.c.load": "unknown item", "seed.x": "is one value"} {
		if _, err := settings.Set[config](base, key, base); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", key, err, want)
		}
	}
	if err := doc.Locate(settings.Errorf("members.a.other", "no")); !strings.HasPrefix(err.Error(), "s.yaml:1:31") {
		t.Errorf("located as %v", err)
	}
}

func TestSchemaAgreesWithDecode(t *testing.T) {
	schema, err := settings.Schema[config]().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		`{"arrivals": "gamma"}`, `{"arrivals": 3}`, `{"arrivals": "other"}`, `{"arrivals": {"rate": 0}}`, `{"capacity": "inf"}`,
		`{"capacity": -1}`, `{"files": "a"}`, `{"members": [{"nam": "a"}]}`, `{"limits": {"a": 1}}`, `{"seed": 1.5}`,
	} {
		var document any
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		bySchema, byDecode := schema.Validate(document), settings.Decode("s", []byte(text), new(config))
		if (bySchema == nil) != (byDecode == nil) {
			t.Errorf("%s: the schema says %v, Decode says %v", text, bySchema, byDecode)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("arrivals: {kind: gamma, rate: 2}\nmembers: [&a {name: x}, *a]\nraw: {<<: *a}")
	f.Add("files: 'a'\ncapacity: inf")
	f.Fuzz(func(t *testing.T, text string) {
		var bad *settings.Error
		if err := settings.Decode("s.yaml", []byte(text), new(config)); err != nil && (!errors.As(err, &bad) || bad.Where == "") {
			t.Errorf("an error with no place: %v", err)
		}
	})
}
