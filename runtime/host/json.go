package host

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/hookgen/hookgen/runtime"
)

// hookJSON is Moltbot's shape.
type hookJSON struct {
	Name        string           `json:"name"`
	Description string           `json:"description"`
	Emoji       string           `json:"emoji"`
	Eligible    bool             `json:"eligible"`
	Disabled    bool             `json:"disabled"`
	Source      string           `json:"source"`
	PluginID    string           `json:"pluginId"`
	Events      []string         `json:"events"`
	Homepage    string           `json:"homepage"`
	Missing     requirementsJSON `json:"missing"`
}

type requirementsJSON struct {
	Bins    []string `json:"bins"`
	AnyBins []string `json:"anyBins"`
	Env     []string `json:"env"`
	Config  []string `json:"config"`
	OS      []string `json:"os"`
}

func newRequirementsJSON(r runtime.Requires, systems []string) requirementsJSON {
	return requirementsJSON{notNull(r.Bins), notNull(r.AnyBins), notNull(r.Env), notNull(r.Config), notNull(systems)}
}

func newHookJSON(s runtime.HookStatus) hookJSON {
	return hookJSON{
		Name: s.Name, Description: s.Description, Emoji: s.Emoji, Eligible: s.Eligible, Disabled: s.Off,
		Source: "moltbot-" + s.Origin.String(), PluginID: s.PluginID, Events: notNull(s.Events), Homepage: s.Homepage,
		Missing: newRequirementsJSON(s.Missing.Requires, s.Missing.OS),
	}
}

func notNull[T any](list []T) []T { return append([]T{}, list...) }

type problemJSON struct {
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
}

// explainedJSON adds why a hook does not run.
type explainedJSON struct {
	hookJSON
	Problems []problemJSON `json:"problems"`
	Warnings []string      `json:"warnings"`
}

func newExplainedJSON(s runtime.HookStatus) explainedJSON {
	j := explainedJSON{hookJSON: newHookJSON(s), Problems: []problemJSON{}, Warnings: notNull(s.Notes)}
	for _, p := range s.Problems {
		j.Problems = append(j.Problems, problemJSON(p))
	}
	return j
}

type statusLine struct {
	ID     json.RawMessage `json:"id,omitempty"`
	Status statusJSON      `json:"status"`
}

type statusJSON struct {
	Hooks    []runningJSON `json:"hooks"`
	Events   []eventJSON   `json:"events"`
	Config   *configState  `json:"config"`
	Pending  int           `json:"pending"`
	Warnings []string      `json:"warnings"`
}

type runningJSON struct {
	explainedJSON
	Runs       uint64     `json:"runs"`
	Failures   uint64     `json:"failures"`
	Abandoned  int        `json:"abandoned"`
	LastRun    time.Time  `json:"lastRun,omitzero"`
	LastError  string     `json:"lastError,omitempty"`
	LastFailed time.Time  `json:"lastFailed,omitzero"`
	Health     healthJSON `json:"health,omitzero"`
}

type healthJSON struct {
	Problem problemJSON       `json:"problem,omitzero"`
	Details map[string]string `json:"details,omitempty"`
}

type eventJSON struct {
	Key   string   `json:"key"`
	Count uint64   `json:"count"`
	Hooks []string `json:"hooks"`
}

func newStatusJSON(status runtime.Status, config *configState, pending int) statusJSON {
	j := statusJSON{Hooks: []runningJSON{}, Config: config, Pending: pending, Warnings: notNull(slices.Concat(config.warnings, status.Warnings))}
	for _, s := range status.Hooks {
		hook := runningJSON{
			explainedJSON: newExplainedJSON(s), Runs: s.Runs, Failures: s.Failures, Abandoned: s.Abandoned,
			LastRun: s.LastRun.UTC(), LastFailed: s.LastFailed.UTC(), Health: healthJSON{problemJSON(s.Health.Problem), s.Health.Details},
		}
		if err := s.LastFailure.Err; err != nil {
			hook.LastError = err.Error()
		}
		j.Hooks = append(j.Hooks, hook)
	}
	for _, e := range status.Events {
		j.Events = append(j.Events, eventJSON{e.Name, e.Count, notNull(e.Subscribers)})
	}
	return j
}
