package settings

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema describes a T for editors.
func Schema[T any]() *jsonschema.Schema { return schemaOf(reflect.TypeFor[T](), "") }

func schemaOf(t reflect.Type, tag reflect.StructTag) *jsonschema.Schema {
	switch t = indirect(t); {
	case isValue(t):
		return &jsonschema.Schema{Type: "object"}
	case t.Kind() == reflect.Struct:
		never := &jsonschema.Schema{Not: &jsonschema.Schema{}}
		object := &jsonschema.Schema{Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: never}
		forms := []*jsonschema.Schema{object}
		for _, f := range fieldsOf(t) {
			property := schemaOf(f.typ, f.tag)
			property.Description = f.tag.Get("doc")
			if fallback := f.tag.Get("default"); fallback != "" {
				property.Description += " Default: " + fallback + "."
			}
			object.Properties[f.key] = property
			if f.shorthand {
				forms = append(forms, schemaOf(f.typ, f.tag))
			}
		}
		return anyOf(forms...)
	case t.Kind() == reflect.Slice:
		return anyOf(&jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem(), tag)}, schemaOf(t.Elem(), tag))
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem(), tag)}
	case t.Kind() == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case t.Kind() == reflect.String && tag.Get("enum") != "":
		return &jsonschema.Schema{Enum: choices(tag.Get("enum"))}
	case t.Kind() == reflect.String:
		return &jsonschema.Schema{Types: []string{"string", "number"}, Examples: choices(tag.Get("names"))}
	}
	return numberSchema(t, tag)
}

func numberSchema(t reflect.Type, tag reflect.StructTag) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "integer"}
	if reflect.Zero(t).CanFloat() {
		s.Type = "number"
	}
	for _, b := range bounds(tag) {
		slots := map[string]**float64{"min": &s.Minimum, "above": &s.ExclusiveMinimum, "max": &s.Maximum, "below": &s.ExclusiveMaximum}
		*slots[b.tag] = &b.limit
	}
	if isLimit(t) || tag.Get("inf") == "true" {
		return anyOf(s, &jsonschema.Schema{Enum: choices("inf")})
	}
	return s
}

func anyOf(forms ...*jsonschema.Schema) *jsonschema.Schema {
	if len(forms) == 1 {
		return forms[0]
	}
	return &jsonschema.Schema{AnyOf: forms}
}

func choices(names string) []any {
	var all []any
	for name := range strings.SplitSeq(names, ",") {
		if name != "" {
			all = append(all, name)
		}
	}
	return all
}

// A Key is one line of the reference of keys.
type Key struct {
	Name    string // dotted; * stands for an item of a list or a name of the user's own
	Values  string // what it takes, in words
	Default string
	Doc     string
}

// Keys lists every key of a T, parents before their children. A section that occurs twice is spelled out once.
func Keys[T any]() []Key { return appendKeys(nil, reflect.TypeFor[T](), "", map[reflect.Type]string{}) }

func appendKeys(keys []Key, t reflect.Type, parent string, listed map[reflect.Type]string) []Key {
	for _, f := range fieldsOf(t) {
		key := Key{Name: join(parent, f.key), Default: f.tag.Get("default"), Doc: f.tag.Get("doc")}
		inner, below := indirect(f.typ), key.Name
		if kind := inner.Kind(); kind == reflect.Slice || kind == reflect.Map {
			key.Values = map[reflect.Kind]string{reflect.Slice: "one or a list of: ", reflect.Map: "names, each with: "}[kind]
			inner, below = indirect(inner.Elem()), key.Name+".*"
		}
		switch {
		case isValue(inner):
			key.Values = "keys"
		case inner.Kind() != reflect.Struct:
			key.Values += valuesText(inner, f.tag)
		case listed[inner] != "":
			key.Values += "as " + listed[inner]
		default:
			key.Values += "keys"
			for _, short := range slices.DeleteFunc(fieldsOf(inner), func(f field) bool { return !f.shorthand }) {
				key.Values += ", or its " + short.key + " alone"
			}
			listed[inner] = below
			keys = appendKeys(append(keys, key), inner, below, listed)
			continue
		}
		keys = append(keys, key)
	}
	return keys
}

func valuesText(t reflect.Type, tag reflect.StructTag) string {
	if names := tag.Get("enum") + tag.Get("names"); names != "" {
		return strings.ReplaceAll(names, ",", ", ")
	}
	if within := rangeText(tag); within != "" {
		return typeName(t, tag) + ", " + within
	}
	return typeName(t, tag)
}
