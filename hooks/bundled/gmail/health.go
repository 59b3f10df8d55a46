package gmail

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/hookgen/hookgen/hooks/bundled/gmail/internal/google"
	"github.com/hookgen/hookgen/runtime"
)

// A problem is an error with its remedy. It holds no value from the config, and no mail.
type problem struct{ reason, remedy string }

func (p problem) Error() string { return p.reason + "; " + p.remedy }

// An activity is something that can fail by itself. Status shows the problem of the first that has one.
type activity int

const (
	starting activity = iota
	syncing
	listening
	watching
	settingAside
	activities
)

// health is what status says of the hook.
type health struct {
	env runtime.Env

	mu       sync.Mutex
	problems [activities]runtime.Problem
	details  map[string]string
}

func newHealth(env runtime.Env) *health { return &health{env: env, details: map[string]string{}} }

// set records how an activity last went, and logs a change.
func (h *health) set(a activity, err error) {
	now := explain(err)
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.problems[a]
	if now == before {
		return
	}
	h.problems[a] = now
	h.report()
	switch {
	case errors.Is(err, errNoSubscriber), before.Reason == errNoSubscriber.reason && err == nil:
		// Usual for a moment at each start.
	case err != nil:
		h.env.Logger.Warn(now.Reason, "remedy", now.Remedy)
	default:
		h.env.Logger.Info("recovered", "from", before.Reason)
	}
}

// note sets a detail, or removes it if value is empty.
func (h *health) note(name, value string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.details[name] = value; value == "" {
		delete(h.details, name)
	}
	h.report()
}

func (h *health) noteTime(name string, t time.Time) { h.note(name, t.UTC().Format(time.RFC3339)) }

func (h *health) report() {
	h.env.Report(runtime.Health{Problem: cmp.Or(h.problems[:]...), Details: h.details})
}

func explain(err error) runtime.Problem {
	if err == nil {
		return runtime.Problem{}
	}
	if p, ok := errors.AsType[problem](err); ok {
		return runtime.Problem{Reason: p.reason, Remedy: p.remedy}
	}
	remedy := "the hook keeps trying, and no mail is skipped"
	if e, ok := errors.AsType[*google.Error](err); ok {
		remedy = cmp.Or(e.Remedy, remedy)
	}
	return runtime.Problem{Reason: err.Error(), Remedy: remedy}
}

// ifRefused adds a remedy to an error that waiting will not cure.
func ifRefused(err error, remedy string) error {
	if google.Is(err, google.Refused, google.NotFound) {
		return problem{err.Error(), remedy}
	}
	return err
}
