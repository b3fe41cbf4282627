package recording

import (
	"fmt"
	"reflect"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

// An Anonymizer replaces strings by aliases. A string gets the same alias in every field and cycle.
type Anonymizer struct{ aliases map[string]string }

// Anonymize returns a copy in which all strings are replaced, except those that are known to be
// harmless: strings of a named type, which are constants, and fields tagged anonymize:"no".
func (a *Anonymizer) Anonymize(o *observed.Observation) observed.Observation {
	if a.aliases == nil {
		// The ledger recognizes the MPS server by its name, so that is kept.
		a.aliases = map[string]string{"": "", "nvidia-cuda-mps": "nvidia-cuda-mps"}
	}
	anonymous := *o
	a.replace(reflect.ValueOf(&anonymous).Elem())
	return anonymous
}

// replace anonymizes a value in place. It first copies the slices, maps and pointers in the value,
// so that the original observation does not change.
func (a *Anonymizer) replace(v reflect.Value) {
	anonymousCopy := func(old reflect.Value) reflect.Value {
		copied := reflect.New(old.Type()).Elem()
		copied.Set(old)
		a.replace(copied)
		return copied
	}
	switch kind := v.Kind(); {
	case v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(a.alias(v.String()))
	case kind == reflect.Pointer:
		v.Set(anonymousCopy(v.Elem()).Addr())
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			a.replace(v.Index(i))
		}
	case kind == reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(anonymousCopy(key), anonymousCopy(value))
		}
		v.Set(copied)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("anonymize") != "no" {
				a.replace(value)
			}
		}
	}
}

// alias returns a string's alias. That of a number, container id or UUID has the same form, because
// some rules depend on the form.
func (a *Anonymizer) alias(s string) string {
	if alias, known := a.aliases[s]; known {
		return alias
	}
	only := func(s, alphabet string) bool { return strings.Trim(s, alphabet) == "" }
	const (
		digits     = "0123456789"
		hex        = "0123456789abcdef-"
		uuidLength = 36
	)
	n := len(a.aliases)
	alias := fmt.Sprint("name-", n)
	prefix := s[:max(len(s)-uuidLength, 0)]
	tail := s[len(prefix):]
	switch {
	case only(s, digits) && len(s) <= 2: // root's uid, or the number of a GPU or an instance
		alias = s
	case only(s, digits):
		alias = fmt.Sprint(900_000 + n)
	case len(s) == 64 && only(s, hex):
		alias = fmt.Sprintf("a11a5%059x", n)
	case len(tail) == uuidLength && only(tail, hex) && (prefix == "" || prefix == "GPU-" || prefix == "MIG-"):
		alias = fmt.Sprintf("%sa11a5000-0000-4000-8000-%012x", prefix, n)
	}
	a.aliases[s] = alias
	return alias
}
