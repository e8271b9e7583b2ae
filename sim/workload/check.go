package workload

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"harness/sim/settings"
)

// onlyKeys refuses a key of the settings struct v that is given but would be ignored. The selector is the key that
// chose what, and keys lists the others that apply.
func onlyKeys(v any, what, selector, keys string) error {
	value, valid := reflect.ValueOf(v), strings.Fields(keys)
	for i := range value.NumField() {
		key, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("yaml"), ",")
		if !value.Field(i).IsZero() && key != selector && !slices.Contains(valid, key) {
			return settings.Errorf(key, "does not apply to %s, which takes %s; remove it or choose another %s", what, strings.Join(valid, ", "), selector)
		}
	}
	return nil
}

// enumOf returns the valid texts of a field of a settings struct.
func enumOf[T any](field string) []string {
	f, _ := reflect.TypeFor[T]().FieldByName(field)
	return strings.Split(f.Tag.Get("enum"), ",")
}

// checkNumbers holds the numbers of a settings struct to their tags. A study file was checked as it was read; this is
// for settings that a program builds. Zero means "not given", so it always passes.
func checkNumbers(v reflect.Value, tag reflect.StructTag) error {
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			tag := v.Type().Field(i).Tag
			if err := checkNumbers(v.Field(i), tag); err != nil {
				key, _, _ := strings.Cut(tag.Get("yaml"), ",")
				return settings.Under(key, err)
			}
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			if err := checkNumbers(v.Index(i), tag); err != nil {
				return settings.Under(strconv.Itoa(i), err)
			}
		}
	case (v.CanInt() || v.CanFloat()) && !v.IsZero():
		x := v.Convert(reflect.TypeFor[float64]()).Float()
		lo, noLo := strconv.ParseFloat(tag.Get("min")+tag.Get("above"), 64)
		hi, noHi := strconv.ParseFloat(tag.Get("max"), 64)
		if math.IsNaN(x) || math.IsInf(x, 0) && tag.Get("inf") == "" || noLo == nil && x < lo || noHi == nil && x > hi {
			return settings.Errorf("", "%g is outside the range of this setting", x)
		}
	}
	return nil
}
