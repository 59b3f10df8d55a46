package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"

	"github.com/hookgen/hookgen/runtime"
)

const lived = `// My gateway
{
  zebra: "${NEVER_SET}", // first on purpose
  chat: -10012345678901234567,
  hooks: {
    internal: {
      entries: {
        /* audit */ a: {enabled: false, ratio: 1.50},
        'b.c': {
          enabled: false, // for now
        },
      },
    },
  },
}
`

func enable(t *testing.T, path, name string, on bool) (changed bool) {
	t.Helper()
	changed, err := Set(t.Context(), path, []string{"hooks", "internal", "entries", name, "enabled"}, on)
	if err != nil {
		t.Error(err)
	}
	return changed
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if goruntime.GOOS == "windows" {
		t.Skip("symlinks need privileges here")
	}
	check(t, os.Symlink(target, link+".new"))
	check(t, os.Rename(link+".new", link))
}

func TestSetChangesOnlyTheValue(t *testing.T) {
	template := strings.ReplaceAll(lived, "false", "%t")
	random := rand.New(rand.NewPCG(1, 2))
	for form, text := range savedForms(lived) {
		path, on := files(t, text), map[string]bool{}
		for range 8 {
			name, next := []string{"a", "b.c"}[random.IntN(2)], random.IntN(2) == 0
			if changed := enable(t, path, name, next); changed != (on[name] != next) {
				t.Errorf("from %t to %t, changed is %t", on[name], next, changed)
			}
			on[name] = next
			if got, want := read(t, path), savedForms(fmt.Sprintf(template, on["a"], on["b.c"]))[form]; got != want {
				t.Fatalf("got  %q\nwant %q", got, want)
			}
		}
	}
}

func TestSetMakesThePath(t *testing.T) {
	const want = `{hooks: {internal: {entries: {x: {enabled: true}}}}}`
	for _, text := range []string{"", "\ufeff", "// only this", "{}", "{hooks: null}", `{"hooks":{"internal":{}}}`} {
		path := files(t, text)
		enable(t, path, "x", true)
		holds(t, path, want)
	}
	path := filepath.Join(t.TempDir(), "new", "moltbot.json")
	enable(t, path, "x", true)
	holds(t, path, want)
	if info, _ := os.Stat(path); info.Mode() != 0o600 && goruntime.GOOS != "windows" {
		t.Errorf("a new config has the mode %v", info.Mode())
	}
}

func TestSetKeepsASymlinkAndTheMode(t *testing.T) {
	target, link := files(t, lived), filepath.Join(t.TempDir(), "link")
	symlink(t, target, link)
	check(t, os.Chmod(target, 0o640))
	enable(t, link, "a", true)
	info, _ := os.Stat(target)
	if to, _ := os.Readlink(link); to != target || info.Mode() != 0o640 || !strings.Contains(read(t, target), "a: {enabled: true") {
		t.Errorf("the link leads to %q, which has the mode %v and\n%s", to, info.Mode(), read(t, target))
	}

	check(t, os.Remove(target))
	_, err := Set(t.Context(), link, []string{"a"}, 1)
	fails(t, err, "a symlink to a file that does not exist")
}

func TestSetWinsOverAnIncludeAndLeavesItAlone(t *testing.T) {
	const included = `{internal: {entries: {x: {enabled: false, n: 1}}}}`
	path := files(t, `{hooks: {$include: "hooks.json"}}`, "hooks.json", included)
	enable(t, path, "x", true)
	holds(t, path, `{hooks: {internal: {entries: {x: {enabled: true, n: 1}}}}}`)
	if got := read(t, filepath.Join(filepath.Dir(path), "hooks.json")); got != included {
		t.Errorf("the included file is now %s", got)
	}
}

func TestSetRefusesAndLosesNothing(t *testing.T) {
	for text, want := range map[string]string{
		`{a: "hunter2"}`: "a must be an object", `{a: {`: "never closed", `{a: {$include: "list"}}`: "must be an object", "{k: '\xe9'}": "not in UTF-8",
	} {
		path := files(t, text, "list", "[]")
		_, err := Set(t.Context(), path, []string{"a", "b"}, true)
		if fails(t, err, want); read(t, path) != text {
			t.Errorf("%s became %s", text, read(t, path))
		}
	}
}

func TestEditsAtOnceLoseNothing(t *testing.T) {
	path, link := files(t, "{}"), filepath.Join(t.TempDir(), "link")
	symlink(t, path, link)
	const n = 16
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			enable(t, []string{path, link}[i%2], fmt.Sprint("h", i), true)
			if cfg, err := Load(path); cfg.Lookup(fmt.Sprintf("hooks.internal.entries.h%d.enabled", i)) != true {
				t.Errorf("read %v and %v after edit %d", cfg, err, i)
			}
		})
	}
	all.Wait()
	cfg, err := Load(path)
	check(t, err)
	if got := len(cfg.Lookup("hooks.internal.entries").(map[string]any)); got != n {
		t.Errorf("%d of %d edits are left", got, n)
	}
}

// moveOld moves old to new.old, unless that is set.
func moveOld(cfg runtime.Config) (*runtime.LegacyConfig, error) {
	e := &runtime.LegacyConfig{Config: cfg}
	if old, ok := cfg["old"]; ok && cfg["new"] == nil {
		cfg["new"], e.Changes = map[string]any{"old": old}, []string{"moved"}
		delete(cfg, "old")
	}
	return e, nil
}

func TestMigrate(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	const before = "{\n  // the bot\n  old: {token: '${TOKEN}', id: 12345678901234567891},\n  rest: {$include: 'rest.json'},\n}\n"
	const after = "{\n  new: {\n    // the bot\n    old: {token: '${TOKEN}', id: 12345678901234567891},\n  },\n  rest: {$include: 'rest.json'},\n}\n"
	for form, text := range savedForms(before) {
		path := files(t, text, "rest.json", "{a: 1}", "moltbot.json.bak", "older")
		for _, step := range []struct {
			write bool
			want  Migration
			text  string
		}{
			{false, Migration{Changes: []string{"moved"}, Rewrites: true}, before},
			{true, Migration{Changes: []string{"moved"}, Rewrites: true, Backup: path + ".bak.1"}, after},
			{true, Migration{}, after},
		} {
			got, err := Migrate(t.Context(), path, moveOld, step.write)
			if err != nil || fmt.Sprint(got) != fmt.Sprint(step.want) || read(t, path) != savedForms(step.text)[form] {
				t.Fatalf("got %+v, %v and %q\nwant %+v", got, err, read(t, path), step)
			}
		}
		if backups, _ := filepath.Glob(path + ".bak*"); len(backups) != 2 || read(t, backups[0]) != "older" || read(t, backups[1]) != text {
			t.Errorf("the backups are %q", backups)
		}
	}
}

func TestMigrateWithIncludes(t *testing.T) {
	const text = `{$include: "more.json", old: 1}`
	path := files(t, text, "more.json", `{new: {old: 2}}`)
	_, err := Migrate(t.Context(), path, moveOld, true)
	if fails(t, err, "cannot be rewritten safely"); read(t, path) != text {
		t.Errorf("it became %s", read(t, path))
	}

	m, err := Migrate(t.Context(), files(t, `{$include: "more.json"}`, "more.json", `{old: 2}`), moveOld, true)
	if err != nil || m.Rewrites || len(m.Included) != 1 {
		t.Errorf("got %+v and %v, want one move in an included file", m, err)
	}
}
