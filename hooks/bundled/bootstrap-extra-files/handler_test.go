package bootstrapextrafiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hooktest"
)

// tree makes files that hold their own names, and a symlink for each "name -> target". It returns the folder w among them.
func tree(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		name, target, isLink := strings.Cut(name, " -> ")
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if !isLink {
			err = errors.Join(err, os.WriteFile(path, []byte(name), 0o600))
		} else if os.Symlink(target, path) != nil {
			t.Skip("cannot make symlinks here")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "w")
}

func TestMatches(t *testing.T) {
	w := tree(t, "secret.md", "out/A.md", "w/AGENTS.md", "w/.env", "w/p/a/A.md", "w/p/b/A.md", "w/p/b/long-name.md", "w/p/c/A.md -> ../a/A.md",
		"w/p/d -> ../../out", "w/p/a/loop -> ..", "w/leak.md -> ../secret.md", "w/q -> p/b")
	for _, c := range []struct{ settings, files, warnings string }{
		{`paths: ["p/*/A.md", "./p/a/A.md"]`, "w/p/a/A.md w/p/b/A.md", `skipped "p/d" of paths[0]: path escapes from parent`},
		{`patterns: ["**/A.md"]`, "w/p/a/A.md w/p/b/A.md", ""},
		{`files: ["q/A.md", "p/../.env"]`, "w/p/b/A.md w/.env", ""},
		{fmt.Sprintf(`paths: [%q]`, filepath.Join(w, "p", "a", "*.md")), "w/p/a/A.md", ""},
		{`paths: ["*"]`, "", `skipped "leak.md" of paths[0]: path escapes from parent`},
		{`paths: ["leak.md", "p/d/*.md"]`, "", `skipped paths[0]: path escapes from parent; skipped "p/d" of paths[1]: path escapes from parent`},
		{`paths: ["../*.md", "/x"]`, "", "skipped paths[0]: it leads out of the workspace; skipped paths[1]: it leads out of the workspace"},
		{`paths: ["{../secret,none}.md"]`, "", "skipped paths[0]: path escapes from parent"},
		{`paths: ["none/*.md"]`, "", "paths[0] matches no file"},
		{`paths: ["p/b/*", "p/a/A.md"], maxBytes: 20`, "w/p/b/A.md w/p/a/A.md", `skipped "p/b/long-name.md" of paths[0]: it does not fit in what is left of maxBytes`},
		{``, "", "paths is empty, so no file is added"},
	} {
		h := hooktest.Start(t, New, hooktest.Settings("{"+c.settings+"}"))
		e := &event.Bootstrap{WorkspaceDir: w, BootstrapFiles: []event.BootstrapFile{{Name: "AGENTS.md", Path: filepath.Join(w, "AGENTS.md")}}}
		h.Emit("agent:bootstrap", e)
		var files []string
		for _, f := range e.BootstrapFiles[1:] {
			files = append(files, f.Content)
		}
		if diff := cmp.Diff([]string{c.files, c.warnings}, []string{strings.Join(files, " "), strings.Join(h.Status().Notes, "; ")}); diff != "" {
			t.Errorf("%s: %s", c.settings, diff)
		}
	}
}

func TestTheLimitCountsWhatIsAdded(t *testing.T) {
	h := hooktest.Start(t, New, hooktest.Settings(`{paths: ["*"], maxBytes: 8}`))
	// 日本語 in UTF-16: eight bytes, and nine once decoded.
	if err := os.WriteFile(filepath.Join(h.Workspace, "a"), []byte("\xfe\xff\x65\xe5\x67\x2c\x8a\x9e"), 0o600); err != nil {
		t.Fatal(err)
	}
	e := new(event.Bootstrap)
	if h.Emit("agent:bootstrap", e); e.BootstrapFiles != nil || !strings.Contains(fmt.Sprint(h.Status().Notes), "does not fit") {
		t.Errorf("got %v, %q", e.BootstrapFiles, h.Status().Notes)
	}
}

func TestRefusesBadSettings(t *testing.T) {
	for settings, want := range map[string]string{`{paths: ["a", "[b"]}`: "paths[1] is not a glob", `{maxBytes: 0}`: "maxBytes must be"} {
		if s := hooktest.Start(t, New, hooktest.Settings(settings), hooktest.MayNotRun()).Status(); !strings.Contains(fmt.Sprint(s.Problems), want) {
			t.Errorf("%s: got %v", settings, s.Problems)
		}
	}
}
