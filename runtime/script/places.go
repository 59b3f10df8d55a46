package script

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookgen/hookgen/internal/hookdir"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/script/internal/bundle"
)

const sectionPath = "hooks.internal"

// places is all that a survey needs of the host and its config.
type places struct {
	state    string
	roots    []root // a folder that two of them hold belongs to the first
	handlers []handler
	off      bool
	entries  map[string]any
	compiled func() []runtime.Hook
	lookPath func(string) (string, error)
}

// A root is a folder of hooks.
type root struct {
	dir    string
	origin runtime.Origin
	key    string // where the config names it, if it does
}

// A handler is an element of hooks.internal.handlers. Its module is a script or, if file is empty, the name of a hook.
type handler struct {
	Module, Event, Export string
	file                  string
}

func managedDir(state string) string { return filepath.Join(state, "hooks", "managed") }

// modulesDir is where the deps command puts npm packages.
func modulesDir(state string) string { return filepath.Join(state, "deps", "node_modules") }

func (p *places) modules() string { return modulesDir(p.state) }

func readPlaces(env runtime.Env) (*places, error) {
	var section struct {
		Enabled  *bool
		Entries  map[string]any
		Handlers []handler
	}
	var extraDirs []string
	if err := errors.Join(env.Config(sectionPath, &section), env.Config(sectionPath+".load.extraDirs", &extraDirs)); err != nil {
		return nil, err
	}
	p := &places{
		state: env.StateDir, off: section.Enabled != nil && !*section.Enabled, entries: section.Entries,
		compiled: env.Compiled, lookPath: env.LookPath,
	}
	add := func(origin runtime.Origin, base string, dirs ...string) {
		for _, dir := range dirs {
			if base != "" {
				p.roots = append(p.roots, root{dir: filepath.Join(base, dir), origin: origin})
			}
		}
	}
	add(runtime.Bundled, env.StateDir, "hooks/bundled")
	add(runtime.Managed, env.StateDir, "hooks/managed", "hooks")
	for i, dir := range extraDirs {
		if dir = strings.TrimSpace(dir); dir != "" {
			p.roots = append(p.roots, root{absolute(dir, ""), runtime.Managed, fmt.Sprintf("%s.load.extraDirs[%d]", sectionPath, i)})
		}
	}
	add(runtime.Workspace, env.Workspace, ".clawdbot/hooks", "hooks/managed", "hooks/bundled", "hooks")

	for _, h := range section.Handlers {
		if bundle.IsScript(h.Module) {
			h.file = absolute(h.Module, env.Workspace)
		}
		p.handlers = append(p.handlers, h)
	}
	return p, nil
}

// absolute expands a leading ~, and takes a relative path from base or, without one, the working folder.
// A path that it cannot complete is found missing later.
func absolute(path, base string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// enabled reports whether a hook might run, and so is worth bundling. It leaves the runtime to judge a malformed entry.
func (p *places) enabled(h *runtime.Hook) bool {
	entry, _ := p.entries[h.Key()].(map[string]any)
	enabled, said := entry["enabled"].(bool)
	return !p.off && (enabled || !said && !h.Disabled)
}

// scan lists a root, which may itself be a hook if the config names it.
// What is wrong in the workspace is only a warning, since an agent's files must not stop the host.
func (r root) scan() (folders []hookdir.Folder, warning string, err error) {
	if r.key != "" {
		top, err := hookdir.Read(r.dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, r.key + " names a folder that does not exist", nil
		}
		if top.IsHook() {
			return []hookdir.Folder{top}, "", nil
		}
	}
	for range 3 { // a folder may be removed in the middle of the scan
		if folders, err = hookdir.Scan(r.dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if _, partial := errors.AsType[*hookdir.ListError](err); partial || err != nil && r.origin == runtime.Workspace {
		return folders, err.Error(), nil
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot look for script hooks: %w", err)
	}
	return folders, "", nil
}

// resolved follows symlinks, as far as the path exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
