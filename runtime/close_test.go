package runtime_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

func TestASecondCloseWaitsForTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		var done journal
		h.start(inBackground(h.onCommand("slow", func(context.Context, *event.Command) error {
			time.Sleep(time.Minute)
			done.add("handled")
			return nil
		})))
		h.command()
		first := make(chan error, 1)
		go func() { first <- h.rt.Close(t.Context()) }()
		synctest.Wait()
		must(t, h.rt.Close(t.Context()))
		equal(t, done.take(), []string{"handled"})
		must(t, <-first)
	})
}

func TestCloseGivesUpOnASlowReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		var life journal
		release := make(chan struct{})
		h.start(runtime.Hook{Name: "s", Code: runtime.Code{runtime.New(func(_ context.Context, _ runtime.Env, s settings) (*stateful, error) {
			if s.Word == "slow" {
				<-release
			}
			return &stateful{word: s.Word, life: &life}, nil
		})}})
		reloaded := make(chan error, 1)
		go func() { reloaded <- h.rt.Reload(t.Context(), entries(`{s: {word: "slow"}}`)) }()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		contains(t, fmt.Sprint(h.rt.Close(ctx)), "gave up waiting for a reload")
		close(release)
		must(t, <-reloaded)
		synctest.Wait()
		contains(t, fmt.Sprint(life.take()), "close slow")
		equal(t, h.AgentToolCall.Emit(t.Context(), &event.ToolCall{}).Denied, true)
	})
}
