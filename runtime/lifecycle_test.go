package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

type settings struct {
	Word  string    `json:"word"`
	Since time.Time `json:"since"`
	Rules []struct {
		Limit int `json:"limit"`
	} `json:"rules"`
}

func (s settings) Validate() error {
	if s.Word == "bad" {
		return errors.New("word is not allowed")
	}
	return nil
}

// A stateful hook writes its life to a journal.
type stateful struct {
	word string
	life *journal
	busy func(context.Context)
}

func (s *stateful) Handle(ctx context.Context, e *event.Command) error {
	if s.busy != nil {
		s.busy(ctx)
	}
	e.Reply(s.word)
	return nil
}

func (s *stateful) Close(context.Context) error {
	s.life.add("close " + s.word)
	return nil
}

func (h *host) stateful(life *journal, busy func(context.Context)) runtime.Hook {
	return runtime.Hook{Name: "s", Events: []string{"command:new"}, Code: runtime.Code{
		runtime.New(func(_ context.Context, env runtime.Env, s settings) (*stateful, error) {
			var suffix string
			err := env.Config("other.suffix", &suffix)
			word := s.Word + suffix + env.Getenv("SUFFIX")
			life.add("new " + word)
			return &stateful{word, life, busy}, err
		}),
		runtime.Method("Handle", (*stateful).Handle, &h.CommandNew),
	}}
}

func TestReloadKeepsWhatIsUnchanged(t *testing.T) {
	h := newHost(t)
	var life journal
	h.opts.Config = entries(`{s: {word: "a"}}`)
	h.start(h.stateful(&life, nil))
	h.GatewayReload.On(func(context.Context, *event.Gateway) error { life.add("reloaded"); return nil })
	equal(t, life.take(), []string{"new a"})
	for _, tt := range []struct{ entry, other, life, reply string }{
		{`word: "a", priority: 3, timeout: "1m"`, `unread: 1`, "", "a"},
		{`word: "b"`, ``, "new b,close a,", "b"},
		{`word: "b"`, `suffix: "!"`, "new b!,close b,", "b!"},
		{`word: "b", env: {SUFFIX: 7}`, `suffix: "!"`, "new b!7,close b!,", "b!7"},
		{`enabled: false`, ``, "close b!7,", ""},
		{`word: "c"`, ``, "new c,", "c"},
	} {
		h.reload(config(`{other: {` + tt.other + `}, hooks: {internal: {entries: {s: {` + tt.entry + `}}}}}`))
		equal(t, strings.Join(life.take(), ","), tt.life+"reloaded")
		equal(t, strings.Join(h.command(), ","), tt.reply)
	}

	for _, bad := range []string{`{hooks: []}`, `{hooks: {internal: {enabled: "no"}}}`, `{hooks: {internal: {handlers: [{}]}}}`} {
		contains(t, fmt.Sprint(h.rt.Reload(t.Context(), config(bad))), "must be")
		equal(t, h.command(), []string{"c"})
	}
	must(t, h.rt.Close(t.Context()))
	equal(t, life.take(), []string{"close c"})
	equal(t, errors.Is(h.rt.Reload(t.Context(), nil), runtime.ErrClosed), true)
}

func TestAHookMayReloadItselfAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		var life journal
		h.start(h.stateful(&life, func(ctx context.Context) {
			must(t, h.rt.Reload(ctx, entries(`{s: {enabled: false}}`)))
			time.Sleep(time.Minute)
			life.add("call ends")
		}))
		h.command()
		synctest.Wait()
		equal(t, life.take(), []string{"new ", "call ends", "close "})
	})
}

func TestACallFindsTheSuccessorOfAClosedHook(t *testing.T) {
	h := newHost(t)
	var life journal
	h.start(h.onCommand("a", func(ctx context.Context, _ *event.Command) error {
		return h.rt.Reload(ctx, entries(`{s: {word: "new"}}`))
	}), h.stateful(&life, nil))
	equal(t, h.command(), []string{"new"})
}

func TestSettings(t *testing.T) {
	const path = "hooks.internal.entries.s"
	for entry, want := range map[string]string{
		`word: 8675309`:               path + ".word must be a string",
		`rules: [{limit: 8675309.5}]`: path + ".rules.limit must be a whole number",
		`since: "8675309"`:            path + ".since has a value that the hook cannot read",
		`word: "bad"`:                 "has bad settings: word is not allowed",
		`timeout: 8675309`:            path + `.timeout must be a duration with a unit, such as "200ms" or "5s"`,
		`priority: "8675309"`:         path + ".priority must be a whole number",
		`env: ["8675309"]`:            path + ".env must be an object of strings",
		`wrod: "8675309"`:             "note: " + path + `.wrod is not a known key, and is ignored (did you mean "word"?)`,
		`enable: false`:               "note: " + path + `.enable is not a known key, and is ignored (did you mean "enabled"?)`,
		`rules: [{limt: 8675309}]`:    "note: " + path + `.rules[0].limt is not a known key, and is ignored (did you mean "limit"?)`,
	} {
		h := newHost(t)
		var life journal
		h.opts.Config = entries(`{s: {` + entry + `}}`)
		status, err := runtime.Inspect(t.Context(), h.registry(h.stateful(&life, nil)), h.opts)
		must(t, err)
		equal(t, life.take(), nil)
		h.start(h.stateful(&life, nil))
		for _, s := range []runtime.HookStatus{status.Hooks[0], h.rt.Status().Hooks[0]} {
			if s.Eligible {
				equal(t, "note: "+s.Notes[0], want)
			} else {
				equal(t, s.Problems[0].Reason, want)
			}
			equal(t, len(h.command()) == 1, s.Eligible)
		}
		if log := strings.Join(h.log.take(), ""); log == "" || strings.Contains(log, "8675309") {
			t.Errorf("%s: the log must name the fault and not the value: %q", entry, log)
		}
	}
}

type loop func(context.Context) error

func (l loop) Run(ctx context.Context) error { return l(ctx) }

func looping(run func(context.Context, runtime.Env, settings) error) runtime.Hook {
	return runtime.Hook{Name: "s", Code: runtime.Code{runtime.New(func(_ context.Context, env runtime.Env, s settings) (loop, error) {
		return func(ctx context.Context) error { return run(ctx, env, s) }, nil
	})}}
}

func TestRunStartsAfterTheOneBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		var life journal
		h.opts.HoldLoops, h.opts.Config = true, entries(`{s: {word: "a"}}`)
		h.start(h.replier("listener"), looping(func(ctx context.Context, _ runtime.Env, s settings) error {
			life.add("start " + s.Word)
			<-ctx.Done()
			time.Sleep(time.Minute)
			life.add(fmt.Sprint("stop ", s.Word, h.command()))
			return ctx.Err()
		}))
		synctest.Wait()
		equal(t, life.take(), nil)

		h.rt.RunLoops()
		synctest.Wait()
		h.reload(entries(`{s: {word: "skipped"}}`))
		h.reload(entries(`{s: {word: "b"}}`))
		synctest.Wait()
		contains(t, h.rt.Status().Hooks[1].Health.Problem.Reason, "waits for")
		time.Sleep(time.Hour)
		must(t, h.rt.Close(t.Context()))
		equal(t, life.take(), []string{"start a", "stop a[listener]", "start b", "stop b[listener]"})
		equal(t, h.rt.Status().Hooks[1].Failures, 0)
	})
}

func TestAFailedRunShowsAndRestartsOnReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		runs := 0
		h.start(looping(func(ctx context.Context, env runtime.Env, _ settings) error {
			if runs++; runs == 1 {
				panic("first")
			}
			env.Report(runtime.Health{Details: map[string]string{"sync": "now"}})
			<-ctx.Done()
			return nil
		}))
		synctest.Wait()
		equal(t, h.rt.Status().Hooks[0].Health.Problem.Reason, "its Run stopped: panic: first")
		h.reload(nil)
		synctest.Wait()
		equal(t, h.rt.Status().Hooks[0].Health, runtime.Health{Details: map[string]string{"sync": "now"}})
	})
}

func TestAHungConstructorStopsOnlyItsHook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.start(h.replier("b"), runtime.Hook{Name: "a", Code: runtime.Code{runtime.New(func(ctx context.Context, _ runtime.Env, _ struct{}) (any, error) {
			<-ctx.Done()
			return nil, nil
		})}})
		equal(t, h.command(), []string{"b"})
		contains(t, h.rt.Status().Hooks[1].Problems[0].Reason, "timed out after 30s")
	})
}

func TestReloadFollowsAProgramThatMoved(t *testing.T) {
	h := newHost(t)
	h.opts.BinDirs = []string{t.TempDir(), t.TempDir()}
	first, second := filepath.Join(h.opts.BinDirs[0], "tool.exe"), filepath.Join(h.opts.BinDirs[1], "tool.exe")
	must(t, os.WriteFile(first, nil, 0o700))
	var found journal
	h.start(runtime.Hook{Name: "s", Code: runtime.Code{runtime.New(func(_ context.Context, env runtime.Env, _ struct{}) (string, error) {
		path, err := env.LookPath("tool.exe")
		found.add(path)
		return path, err
	})}})
	h.reload(nil)
	must(t, os.Rename(first, second))
	h.reload(nil)
	equal(t, found.take(), []string{first, second})
}
