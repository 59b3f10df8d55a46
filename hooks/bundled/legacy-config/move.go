package legacyconfig

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hookgen/hookgen/runtime"
)

const include = "$include"

// A path is the keys from the root to a value. A user's key may hold a dot.
type path []string

// String escapes what a terminal would act on.
func (p path) String() string {
	quoted := strconv.Quote(strings.Join(p, "."))
	return quoted[1 : len(quoted)-1]
}

// object returns nil for any other kind of value.
func object(value any) map[string]any {
	if cfg, ok := value.(runtime.Config); ok {
		return cfg
	}
	o, _ := value.(map[string]any)
	return o
}

func hasKey(o map[string]any, key string) bool {
	_, ok := o[key]
	return ok
}

type migration struct {
	root    map[string]any
	changes []string
}

func (m *migration) at(p path) any {
	var value any = m.root
	for _, key := range p {
		value = object(value)[key]
	}
	return value
}

// move moves the value at from, if there is one. Its keys that stay names are left behind.
func (m *migration) move(from, to path, stay ...string) {
	parent, key := object(m.at(from[:len(from)-1])), from[len(from)-1]
	value, ok := parent[key]
	if !ok {
		return
	}
	left := map[string]any{}
	for _, k := range stay {
		if v, ok := object(value)[k]; ok {
			left[k] = v
		}
	}
	if len(left) > 0 && len(left) == len(object(value)) {
		return
	}
	if why := m.obstacle(from, to); why != "" {
		m.keep(from, why)
		return
	}
	m.set(to, value)
	if len(left) > 0 {
		maps.DeleteFunc(object(value), func(k string, _ any) bool { return hasKey(left, k) })
		parent[key] = left
	} else {
		m.remove(from)
	}
	m.changes = append(m.changes, fmt.Sprintf("Moved %s → %s.", from, to))
}

func (m *migration) keep(p path, why string) {
	m.changes = append(m.changes, fmt.Sprintf("Kept %s: %s.", p, why))
}

// obstacle says why a move could lose or override something, or is empty.
func (m *migration) obstacle(from, to path) string {
	if m.at(to) != nil {
		return fmt.Sprintf("%s is set too, and is the one that counts", to)
	}
	for i := range to {
		if above := m.at(to[:i]); above != nil && object(above) == nil {
			return fmt.Sprintf("it belongs at %s, but %s is not an object", to, to[:i])
		}
	}
	for _, p := range []path{from, to} {
		for i := range p {
			if hasKey(object(m.at(p[:i])), include) {
				return fmt.Sprintf("it belongs at %s, but %s may set either key", to, slices.Concat(p[:i], path{include}))
			}
		}
	}
	return ""
}

func (m *migration) set(p path, value any) {
	o := m.root
	for _, key := range p[:len(p)-1] {
		if object(o[key]) == nil {
			o[key] = map[string]any{}
		}
		o = object(o[key])
	}
	o[p[len(p)-1]] = value
}

// remove deletes the value at p, and each object above it that is then empty.
func (m *migration) remove(p path) {
	for i := len(p) - 1; i >= 0; i-- {
		parent := object(m.at(p[:i]))
		if delete(parent, p[i]); len(parent) > 0 {
			return
		}
	}
}
