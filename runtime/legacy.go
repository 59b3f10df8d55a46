package runtime

import (
	"context"
	"reflect"
	"slices"
)

const legacyKey = "legacy:config"

// migrate runs the subscribers of legacy:config, as cfg configures them, on a copy of subject.
// Only compiled-in hooks and handlers in code take part: where a Source looks depends on the result.
func (ld *load) migrate(ctx context.Context, cfg, subject Config) (*LegacyConfig, Failures, error) {
	e := deepCopy(&LegacyConfig{Config: subject})
	if e.Config == nil {
		e.Config = Config{}
	}
	at, ok := ld.rt.table.names.Carrier(legacyKey)
	if !ok || ld.rt.table.topics[at].Payload != reflect.TypeOf(e) {
		return e, nil, nil
	}
	t := ld.rt.table.topics[at]

	p, err := ld.newPass(cfg)
	if err != nil {
		return nil, nil, err
	}
	var candidates []*Hook
	for _, h := range ld.rt.hooks {
		if p.mayHandle(h, t) {
			candidates = append(candidates, h)
		}
	}
	p.decide(candidates)
	decided := p.hooks
	p.hooks = nil
	for _, l := range decided {
		if slices.ContainsFunc(l.routes, func(r route) bool { return r.topic == at }) {
			p.hooks = append(p.hooks, l)
			ld.prepare(ctx, l, true)
		}
	}

	subs := t.port.channel
	subs.mu.Lock()
	plan := newPlan(t.port, t, p.steps()[at], subs.code)
	subs.mu.Unlock()
	plan.label(&e.Header).stamp()
	d := dispatch{plan: plan, ctx: ctx, e: e, name: legacyKey}
	d.runSteps()
	return e, d.out.Failures, nil
}

// mayHandle is a quick test that spares most hooks a second decision at each load.
func (p *pass) mayHandle(h *Hook, t *topic) bool {
	return slices.ContainsFunc(h.Code, func(b Binding) bool {
		return b.constructor == nil && b.accepts(t) == nil &&
			(len(b.keys)+len(p.section.handlers) > 0 || slices.ContainsFunc(b.targets, func(f field) bool { return f.port().channel == t.port.channel }))
	})
}

// Migrate runs the subscribers of legacy:config on a copy of raw, and returns the event as they left it.
// opts.Config decides which of them run. The error includes their failures.
func Migrate(ctx context.Context, reg Registry, opts Options, raw Config) (*LegacyConfig, error) {
	rt, err := newRuntime(reg, opts)
	if err != nil {
		return nil, err
	}
	ld := rt.newLoad()
	defer func() { rt.retire(ctx, ld.unused(nil))() }()
	e, failures, err := ld.migrate(ctx, opts.Config, raw)
	if err != nil {
		return nil, err
	}
	return e, failures.Err()
}
