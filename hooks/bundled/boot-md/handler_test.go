package bootmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hooktest"
)

func TestPrompts(t *testing.T) {
	h := hooktest.Start(t, New)
	for _, c := range []struct {
		file  string
		want  []string
		fails bool
	}{
		{file: "a\nb\n", want: []string{"a\nb"}},
		{file: "\ufeffa\r\nb\r\n", want: []string{"a\nb"}},
		{file: "\xff\xfea\x00\n\x00b\x00", want: []string{"a\nb"}},
		{file: " \n"},
		{file: "a\rb\r", want: []string{"a\nb"}},
		{file: "a\x00b\x00", fails: true},
		{file: "caf\xe9", fails: true},
		{file: strings.Repeat("a", maxBytes+1), fails: true},
	} {
		if err := os.WriteFile(filepath.Join(h.Workspace, "BOOT.md"), []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		e := &event.Gateway{Prompts: []string{"first"}}
		if out := h.Try("gateway:start", e); !slices.Equal(e.Prompts[1:], c.want) || (out.Failures != nil) != c.fails {
			t.Errorf("%.20q: got %q, %v", c.file, e.Prompts, out.Failures)
		}
	}
	for _, dir := range []string{t.TempDir(), filepath.Join(h.Workspace, "missing")} {
		e := &event.Gateway{WorkspaceDir: dir}
		if h.Emit("gateway:start", e); e.Prompts != nil {
			t.Errorf("%s: got %q", dir, e.Prompts)
		}
	}
}
