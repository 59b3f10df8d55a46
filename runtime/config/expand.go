package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hookgen/hookgen/runtime"
)

// ErrUnset is wrapped by the error for a ${VAR} that has no value.
var ErrUnset = errors.New("is not set")

type expander struct {
	inline map[string]string // the config's own env section
	file   string
	path   []string
	added  int
	errs   []error
}

func expand(cfg runtime.Config, file string) error {
	x := expander{file: file}
	// The env section goes first, and sees only the environment, so nothing is expanded twice or in a circle.
	inline := map[string]string{}
	x.member(cfg, "env")
	for _, path := range []string{"env.vars", "env"} {
		section, _ := cfg.Lookup(path).(map[string]any)
		for name, value := range section {
			if text, ok := value.(string); ok {
				inline[name] = text
			}
		}
	}
	x.inline = inline
	for _, key := range slices.Sorted(maps.Keys(cfg)) {
		if key != "env" {
			x.member(cfg, key)
		}
	}
	if x.added > maxSize {
		return fmt.Errorf("%s: its variables add more than %d MiB to the config", file, maxSize>>20)
	}
	return errors.Join(x.errs...)
}

func (x *expander) member(object map[string]any, key string) {
	if value, ok := object[key]; ok {
		object[key] = x.value("."+key, value)
	}
}

func (x *expander) value(step string, value any) any {
	x.path = append(x.path, step)
	defer func() { x.path = x.path[:len(x.path)-1] }()
	switch v := value.(type) {
	case string:
		if strings.Contains(v, "${") {
			return x.text(v)
		}
	case []any:
		for i := range v {
			v[i] = x.value("["+strconv.Itoa(i)+"]", v[i])
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			x.member(v, key)
		}
	}
	return value
}

func (x *expander) text(rest string) string {
	var b strings.Builder
	for x.added <= maxSize {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			break
		}
		name := after[:len(after)-len(strings.TrimLeft(after, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"))]
		rest, found = strings.CutPrefix(after[len(name):], "}")
		b.WriteString(before)
		switch {
		case !found || name == "" || name[0] <= '9':
			b.WriteString("${")
			rest = after
		case strings.HasSuffix(before, "$"):
			b.WriteString("{" + name + "}")
		default:
			b.WriteString(x.variable(name))
		}
	}
	return b.String() + rest
}

func (x *expander) variable(name string) string {
	value, set := os.LookupEnv(name)
	if inline, ok := x.inline[name]; ok && value == "" {
		value, set = inline, true
	}
	if set {
		x.added += len(value)
		return value
	}
	if len(x.errs) < maxReported {
		x.errs = append(x.errs, fmt.Errorf("%s: %s uses the variable %s, which %w; export it, or write $${%[3]s} to keep the text",
			x.file, strings.Join(x.path, "")[1:], name, ErrUnset))
	}
	return "${" + name + "}"
}
