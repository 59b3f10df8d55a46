package manifest

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hookgen/hookgen/internal/diag"
	"github.com/hookgen/hookgen/internal/suggest"
	"github.com/hookgen/hookgen/runtime"
)

type reader struct {
	*Manifest
	diags diag.List
}

func parse(src []byte, path, folder string) (*Manifest, diag.List) {
	r := reader{Manifest: &Manifest{Name: folder, path: path, keys: map[string]diag.Pos{}, items: map[string][]diag.Pos{}}}
	front, body, closed := strings.Cut(string(src)+"\n", "\n---\n")
	if !strings.HasPrefix(front, "---") || !closed {
		r.diags.Errorf(diag.Top(path), "no-frontmatter", "no front matter: begin the file with settings between two lines of ---")
		return nil, r.diags
	}
	r.Body = body
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(front), &doc); err != nil {
		r.diags.Errorf(diag.Top(path), "invalid-yaml", "%v", err)
		return nil, r.diags
	}
	r.settings(doc.Content[0])
	for i, name := range r.OS {
		if !slices.Contains(systems, runtime.GOOS(name)) {
			r.diags.Errorf(r.ItemPos("os", i), "unknown-os", "unknown os %q%s", name, suggest.Closest(name, systems))
		}
	}
	return r.Manifest, r.diags
}

func (r *reader) pos(n *yaml.Node) diag.Pos {
	return diag.Pos{Path: r.path, Line: n.Line, Column: n.Column}
}

func (r *reader) settings(mapping *yaml.Node) {
	var enabled *bool
	var requires struct {
		Bins, Env, Config []string
		AnyBins           []string `yaml:"anyBins"`
	}
	var timeout time.Duration
	fields := map[string]any{
		"name": &r.Name, "description": &r.Description, "emoji": &r.Emoji, "homepage": &r.Homepage, "hookKey": &r.HookKey,
		"export": &r.Export, "events": &r.Events, "os": &r.OS, "requires": &requires, "install": &r.Install,
		"always": &r.Always, "enabled": &enabled, "enabledBy": &r.EnabledBy, "priority": &r.Priority, "timeout": &timeout,
		"background": &r.Background, "guard": &r.Guard,
	}
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if slices.Contains([]string{"metadata", "moltbot", "clawdbot", "openclaw"}, key.Value) {
			r.settings(value)
		}
		into, known := fields[key.Value]
		if !known {
			continue
		}
		r.keys[key.Value] = r.pos(key)
		for _, item := range value.Content {
			r.items[key.Value] = append(r.items[key.Value], r.pos(item))
		}
		if value.Decode(into) != nil {
			r.diags.Errorf(r.pos(value), "bad-value", "%s has a value of the wrong kind", key.Value)
		}
		switch key.Value {
		case "enabled":
			r.Disabled = enabled != nil && !*enabled
		case "timeout":
			r.Timeout = timeout
		case "requires":
			r.Requires = runtime.Requires{Bins: requires.Bins, AnyBins: requires.AnyBins, Env: requires.Env, Config: requires.Config}
		}
	}
}
