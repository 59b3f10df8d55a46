package sessionstart

import (
	"slices"
	"testing"
	"time"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hooktest"
	"github.com/hookgen/hookgen/runtime/memnote"
)

func replies(h *hooktest.Host, key string, context map[string]any) []string {
	e := &event.Session{Header: runtime.Header{SessionKey: key, Context: context}}
	h.Emit("session:start", e)
	return e.Messages
}

func TestRepliesWithTheLatestOfItsKey(t *testing.T) {
	h := hooktest.Start(t, New)
	for i, n := range [][2]string{{"a", "old"}, {"a", "new"}, {"ab", `sessionKey: "a"`}, {"", "keyless"}} {
		if _, err := memnote.Save(h.Workspace, memnote.Note{SessionKey: n[0], Time: time.Unix(int64(i)*40, 0), Text: n[1]}); err != nil {
			t.Fatal(err)
		}
	}
	for key, want := range map[string][]string{"a": {"new"}, "A": nil, "b": nil, "": nil} {
		if got := replies(h, key, nil); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", key, got, want)
		}
	}
	if got := replies(h, "a", map[string]any{"workspaceDir": t.TempDir()}); got != nil {
		t.Errorf("in another workspace: got %q", got)
	}
}

func TestIsSilentWithoutAWorkspace(t *testing.T) {
	h := hooktest.Start(t, New, hooktest.Options(func(o *runtime.Options) { o.FallbackWorkspace = "" }))
	if got := replies(h, "a", nil); got != nil {
		t.Errorf("got %q", got)
	}
}
