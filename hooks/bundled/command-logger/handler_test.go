package commandlogger

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hooktest"
)

const line = `{"timestamp":"2027-01-02T15:04:05.000Z","action":"new","sessionKey":"a\n<b>","senderId":"u1","source":"unknown"}` + "\n"

func TestAppendsWholeLines(t *testing.T) {
	h := hooktest.Start(t, New)
	path := filepath.Join(h.StateDir, "logs", "commands.log")
	logAfter := func(err error, want string) {
		t.Helper()
		e := &event.Command{SenderID: "u1"}
		e.SessionKey, e.Time = "a\n<b>", time.Date(2027, 1, 2, 16, 4, 5, 0, time.FixedZone("", 3600))
		h.Emit("command:new", e)
		if got, readErr := os.ReadFile(path); errors.Join(err, readErr) != nil || string(got) != want {
			t.Fatalf("got %q, want %q: %v", got, want, errors.Join(err, readErr))
		}
	}
	logAfter(nil, line)
	logAfter(nil, line+line)
	logAfter(os.Rename(path, path+".1"), line) // logrotate
	logAfter(os.Truncate(path, 0), line)       // its copytruncate
	logAfter(os.Truncate(path, 5), line[:5]+"\n"+line)
}

func TestAFailedWriteShowsInStatus(t *testing.T) {
	h := hooktest.Start(t, New)
	if err := os.WriteFile(filepath.Join(h.StateDir, "logs"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	h.Try("command:anything", &event.Command{})
	if s := h.Status(); s.Failures != 1 || !strings.Contains(s.LastFailure.Error(), "cannot write logs/commands.log") || strings.Contains(s.LastFailure.Error(), h.StateDir) {
		t.Errorf("got %+v", s)
	}
}
