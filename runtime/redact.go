package runtime

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// shortestSecret keeps values such as "1" or "true" from blanking out ordinary words.
const shortestSecret = 6

const redacted = "[redacted]"

// redact takes the hook's secrets out of its error: HTTP clients, for one, quote the URL with the token in it.
func redact(err error, secrets func() []string) error {
	var text string
	// A typed nil pointer panics in its Error method.
	if broken := protect(func() error { text = err.Error(); return nil }); broken != nil {
		return broken
	}
	if secrets == nil {
		return err
	}
	clean, values := text, secrets()
	slices.SortStableFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortestSecret {
			clean = blank(strings.ReplaceAll(clean, value, redacted), value)
		}
	}
	if clean == text {
		return err
	}
	return &redactedError{clean, err}
}

// blank replaces value where it stands escaped in text.
func blank(text, value string) string {
	if !strings.ContainsAny(text, `%+\`) {
		return text
	}
	var out strings.Builder
	for text != "" {
		if rest, ok := cutEscaped(text, value); ok {
			out.WriteString(redacted)
			text = rest
		} else {
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return out.String()
}

// cutEscaped is strings.CutPrefix, where each byte of value may be escaped as in a URL or between quotes.
func cutEscaped(text, value string) (rest string, ok bool) {
	for _, c := range []byte(value) {
		switch {
		case text == "":
			return "", false
		case len(text) > 2 && text[0] == '%' && isHex(text[1:3], c):
			text = text[3:]
		case len(text) > 1 && text[0] == '\\' && text[1] == c:
			text = text[2:]
		case text[0] == c, text[0] == '+' && c == ' ':
			text = text[1:]
		default:
			return "", false
		}
	}
	return text, true
}

func isHex(digits string, c byte) bool {
	n, err := strconv.ParseUint(digits, 16, 8)
	return err == nil && byte(n) == c
}

type redactedError struct {
	text string
	err  error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.err }

// secrets returns what the hook was handed from the environment and the config: what it requires, its entry, and what it has read.
func (l *loaded) secrets() []string {
	var values []string
	for _, value := range l.entry.env {
		values = append(values, value)
	}
	for _, name := range l.hook.Requires.Env {
		values = append(values, l.pass.opts.getenv(name))
	}
	for _, path := range l.hook.Requires.Config {
		values = appendStrings(values, l.pass.cfg.Lookup(path))
	}
	return appendStrings(l.scope.appendRead(values), l.entry.settings)
}

// appendStrings appends the strings in a config value, and its numbers as text.
func appendStrings(values []string, value any) []string {
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String, v.CanInt(), v.CanUint(), v.CanFloat():
		return append(values, plainText(value))
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			values = appendStrings(values, v.Index(i).Interface())
		}
	default:
		object, _ := asObject(value)
		for _, elem := range object {
			values = appendStrings(values, elem)
		}
	}
	return values
}
