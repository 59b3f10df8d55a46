// Package toolpolicy allows or denies tool calls by rules in the config.
package toolpolicy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Hook holds the rules, compiled.
type Hook struct {
	rules    []rule
	fallback event.Verdict
}

type rule struct {
	verdict event.Verdict
	tools   []glob
	params  []condition
}

// New compiles the rules, which Validate has passed.
func New(_ context.Context, _ runtime.Env, s Settings) (*Hook, error) {
	h := &Hook{fallback: verdict(s.Default, "no rule of tool-policy allows this call, and its default is to deny")}
	for i, r := range s.Rules {
		compiled := rule{verdict: verdict(r.Action, cmp.Or(r.Reason, fmt.Sprintf("rules[%d] of tool-policy denies this call", i)))}
		for _, pattern := range r.Tool {
			compiled.tools = append(compiled.tools, newGlob(foldName(pattern)))
		}
		for name, patterns := range r.Params {
			compiled.params = append(compiled.params, newCondition(name, patterns, r.Action))
		}
		h.rules = append(h.rules, compiled)
	}
	return h, nil
}

func verdict(a Action, reason string) event.Verdict {
	if a == Allow {
		return event.Allow()
	}
	return event.Deny(reason)
}

// foldName makes tool names compare as Moltbot's do.
func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Handle gives the verdict of the first rule that matches.
func (h *Hook) Handle(ctx context.Context, e *event.ToolCall) (event.Verdict, error) {
	tool, c := foldName(e.ToolName), call{params: e.Params}
	if tool == "" { // a host that misspells toolName would pass every deny
		return event.Deny("tool-policy cannot judge a call that has no toolName"), nil
	}
	for _, r := range h.rules {
		if !slices.ContainsFunc(r.tools, func(g glob) bool { return g.match(tool) }) {
			continue
		}
		matches := !slices.ContainsFunc(r.params, func(cond condition) bool { return !cond.holds(c.param(cond.name)) })
		if err := cmp.Or(c.err, ctx.Err()); err != nil {
			return event.Verdict{}, err
		}
		if matches {
			return r.verdict, nil
		}
	}
	return h.fallback, nil
}
