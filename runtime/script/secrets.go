package script

import (
	"encoding/json"
	"slices"
	"strings"
)

// withoutEnv takes the environment's values out of an error from top-level code, which goes into status.
func (in *instance) withoutEnv(err error) string {
	return redact(err.Error(), in.variables(func(string) bool { return true }))
}

// withoutSecrets cleans a handler's error. The runtime knows what a hook requires, but a script sees the whole config and environment.
func (in *instance) withoutSecrets(text string) string {
	var cfg any
	_ = json.Unmarshal(*in.source.cfg.Load(), &cfg) // setConfig encoded it
	return redact(text, appendSecrets(in.variables(namesSecret), cfg, false))
}

func (in *instance) variables(wanted func(name string) bool) (values []string) {
	for _, pair := range in.env.Environ() {
		if name, value, _ := strings.Cut(pair, "="); wanted(name) {
			values = append(values, value)
		}
	}
	return values
}

func namesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"token", "key", "secret", "pass", "credential", "auth", "webhook"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}

func appendSecrets(values []string, value any, secret bool) []string {
	switch v := value.(type) {
	case string:
		if secret {
			return append(values, v)
		}
	case []any:
		for _, elem := range v {
			values = appendSecrets(values, elem, secret)
		}
	case map[string]any:
		for key, elem := range v {
			values = appendSecrets(values, elem, namesSecret(key))
		}
	}
	return values
}

// redact spares short values, which would blank out ordinary words.
func redact(text string, values []string) string {
	const shortest = 6
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		if len(value) >= shortest {
			text = strings.ReplaceAll(text, value, "[redacted]")
		}
	}
	return text
}
