package hooktest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hooktest"
)

func inFolder(t *testing.T, settings string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("HOOK.md", []byte("---\nname: subject\n"+settings+"\n---\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

type ownTopics struct {
	event.Topics
	Paid runtime.Gate[*event.Message] `hook:"order:paid"`
}

type stateful struct{ text string }

func newStateful(_ context.Context, env runtime.Env, s struct{ Word string }, _ *event.Topics) (*stateful, error) {
	var other string
	err := env.Config("other", &other)
	return &stateful{strings.Join([]string{s.Word, env.Getenv("GIVEN"), env.Getenv("HIDDEN"), other}, ",")}, err
}

func (s *stateful) Handle(context.Context, *event.Message) (event.Verdict, error) {
	return event.Deny(s.text), nil
}

func TestAHookSeesOnlyWhatTheTestGivesIt(t *testing.T) {
	inFolder(t, "events: [order:paid]\nenabled: false")
	t.Setenv("HIDDEN", "x")
	h := hooktest.Start(t, newStateful, hooktest.Topics(new(ownTopics)),
		hooktest.Settings(`{word: "a"}`), hooktest.Env("GIVEN", "b"), hooktest.Config(`{other: "c"}`))
	if out := h.Emit("order:paid", &event.Message{}); !out.Denied || out.Reason != "a,b,,c" {
		t.Errorf("%+v", out)
	}
}

func fail(context.Context, *event.Command) error { return errors.New("no luck") }

func OnAgentEnd(_ context.Context, e *event.AgentEnd) error {
	e.Reply("own")
	return nil
}

func TestEachEventFindsItsFunction(t *testing.T) {
	inFolder(t, "events: [command, agent_end]")
	h, end := hooktest.Start(t, fail, hooktest.Also(OnAgentEnd)), &event.AgentEnd{}
	h.Emit("agent:end", end)
	if out := h.Try("command:help", &event.Command{}); len(out.Failures) != 1 || len(end.Messages) != 1 || h.Status().Runs != 2 {
		t.Errorf("%+v, %+v, %+v", out, end, h.Status())
	}
}

func TestTryWaitsForABackgroundHookOnlyIfItIsCalled(t *testing.T) {
	inFolder(t, "events: [command]\nbackground: true")
	h := hooktest.Start(t, fail)
	h.Emit("agent:end", &event.AgentEnd{})
	if out := h.Try("command:deploy", &event.Command{}); len(out.Failures) != 1 || h.Status().Runs != 1 {
		t.Errorf("%+v, %+v", out, h.Status())
	}
}

// A witness is a test that notes how it was ended.
type witness struct {
	testing.TB
	ended string
}

func (w *witness) Fatal(args ...any)                 { w.end(fmt.Sprint(args...)) }
func (w *witness) Fatalf(format string, args ...any) { w.end(fmt.Sprintf(format, args...)) }
func (w *witness) Skipf(format string, args ...any)  { w.end("skip: " + fmt.Sprintf(format, args...)) }

func (w *witness) end(why string) {
	w.ended = why
	goruntime.Goexit()
}

func TestAWrongHookEndsTheTest(t *testing.T) {
	for settings, want := range map[string]string{
		"events: [command:new]":                         "no luck",
		"events: [command]\nbackground: true":           "no luck",
		"events: [command:nwe]":                         `did you mean "command:new"`,
		"events: [agent:end]":                           "cannot handle agent:end",
		"events: [command:new]\nrequires: {env: [KEY]}": "needs the environment variable KEY",
		"events: [command:new]\nos: [plan9]":            "skip: ",
		"events: [command:new]\ntimeout: 5":             "unit",
	} {
		inFolder(t, settings)
		w, done := &witness{TB: t}, make(chan struct{})
		go func() {
			defer close(done)
			hooktest.Start(w, fail).Emit("command:new", &event.Command{})
		}()
		if <-done; !strings.Contains(w.ended, want) {
			t.Errorf("%q ended the test with %q, want %q", settings, w.ended, want)
		}
	}
}
