package runtime

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A record is what is known of one hook across reloads.
type record struct {
	name      string
	options   func() *Options
	queue     *queue
	abandoned atomic.Int32
	runs      atomic.Uint64
	lastRun   atomic.Int64

	mu          sync.Mutex
	failures    uint64
	lastFailure Failure
	lastFailed  time.Time
	lastLoop    *instance // the latest instance whose Run was started
}

func (s *step) fail(key string, err error) Failure { return s.record.fail(key, err, s.secrets) }

// fail reports err to status, the log and OnError.
func (r *record) fail(key string, err error, secrets func() []string) Failure {
	f := Failure{Hook: r.name, Key: key, Err: redact(err, secrets)}
	attrs := []any{"hook", f.Hook, "key", key, "error", f.Err}
	if p, ok := errors.AsType[*panicError](f.Err); ok {
		f.Stack = p.stack
		attrs = append(attrs, "stack", f.Stack)
	}

	r.mu.Lock()
	r.failures++
	r.lastFailure, r.lastFailed = f, time.Now()
	r.mu.Unlock()

	opts := r.options()
	opts.Logger.Error("hook failed", attrs...)
	if opts.OnError != nil {
		opts.OnError(f)
	}
	return f
}

// shortestSecret keeps values such as "1" or "true" from blanking out ordinary words.
const shortestSecret = 6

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
		if len(value) >= shortestSecret {
			clean = strings.ReplaceAll(clean, value, "[redacted]")
		}
	}
	if clean == text {
		return err
	}
	return &redactedError{clean, err}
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

func appendStrings(values []string, value any) []string {
	switch v := value.(type) {
	case string:
		return append(values, v)
	case []any:
		for _, elem := range v {
			values = appendStrings(values, elem)
		}
	default:
		object, _ := asObject(value)
		for _, elem := range object {
			values = appendStrings(values, elem)
		}
	}
	return values
}
