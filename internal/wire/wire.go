// Package wire converts between typed events and Moltbot's JSON form, in which a payload's fields stand in "context".
// It imports this module, x/text and the standard library.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hookgen/hookgen/runtime"
)

// Split returns the type and action of a key. A key with no colon is all type.
func Split(key string) (typ, action string) {
	typ, action, _ = strings.Cut(key, ":")
	return typ, action
}

// Join is the reverse of Split.
func Join(typ, action string) string {
	if action == "" {
		return typ
	}
	return typ + ":" + action
}

// SetContext makes e's fields those of a context, and keeps the keys that it has no field for in its header.
// Keys match exactly. A field that the context does not name is left alone.
func SetContext(e runtime.Any, context map[string]json.RawMessage) error {
	v, h := reflect.ValueOf(e).Elem(), e.Head()
	fields := fieldsOf(v.Type())
	if h.Context == nil {
		h.Context = map[string]any{}
	}
	for _, key := range slices.Sorted(maps.Keys(context)) {
		var extra any
		into := reflect.ValueOf(&extra).Elem()
		at := slices.IndexFunc(fields, func(f field) bool { return f.name == key })
		if at >= 0 {
			into = v.FieldByIndex(fields[at].index)
			into.SetZero()
		}
		if err := decode(context[key], into); err != nil {
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return fmt.Errorf("%s must be %s", strings.TrimSuffix("context."+key+"."+wrong.Field, "."), describe(wrong.Type))
			}
			return fmt.Errorf("context.%s: %w", key, err)
		}
		if at < 0 {
			h.Context[key] = extra
		}
	}
	return nil
}

// Context returns e's fields and extras for encoding. An empty field is left out if its tag says so, unless given names it.
func Context(e runtime.Any, given map[string]json.RawMessage) map[string]any {
	v := reflect.ValueOf(e).Elem()
	context := make(map[string]any, len(e.Head().Context)+len(given))
	maps.Copy(context, e.Head().Context)
	for _, f := range fieldsOf(v.Type()) {
		switch value := v.FieldByIndex(f.index); {
		case value.IsZero() && f.optional && given[f.name] == nil:
		case value.Kind() == reflect.Map && value.IsNil():
			context[f.name] = struct{}{} // not null, which a script would have to test for
		case value.Kind() == reflect.Slice && value.IsNil() && value.Type().Elem().Kind() != reflect.Uint8:
			context[f.name] = []struct{}{}
		default:
			context[f.name] = value.Addr().Interface()
		}
	}
	if _, ok := e.(*runtime.LegacyConfig); ok {
		delete(context, "config") // it holds every secret
	}
	return context
}

type field struct {
	name     string
	index    []int
	optional bool
}

var fieldCache sync.Map // reflect.Type to []field; it only memoises a pure function

func fieldsOf(t reflect.Type) []field {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.([]field)
	}
	fields := appendFields(nil, t, nil)
	fieldCache.Store(t, fields)
	return fields
}

// appendFields lets an outer field hide an embedded one of the same name, as encoding/json does.
func appendFields(fields []field, t reflect.Type, index []int) []field {
	var embedded []reflect.StructField
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		f.Index = slices.Concat(index, f.Index)
		switch {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			embedded = append(embedded, f)
		case f.IsExported() && name != "-":
			if name == "" {
				name = f.Name
			}
			if !slices.ContainsFunc(fields, func(other field) bool { return other.name == name }) {
				fields = append(fields, field{name, f.Index, strings.Contains(options, "omit")})
			}
		}
	}
	for _, f := range embedded {
		fields = appendFields(fields, f.Type, f.Index)
	}
	return fields
}
