package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	goruntime "runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// A counter marks each event, and notices a call that comes after its Close.
type counter struct {
	closed atomic.Bool
	late   *atomic.Int64
	open   *atomic.Int64
}

func (c *counter) Handle(_ context.Context, e *event.Compaction) error {
	e.MessageCount += 1 << 8
	if c.closed.Load() {
		c.late.Add(1)
	}
	return nil
}

func (c *counter) Close(context.Context) error {
	c.closed.Store(true)
	c.open.Add(-1)
	return nil
}

func hang(release chan struct{}) { <-release }

func TestAMillionEventsDuringAThousandReloads(t *testing.T) {
	const emitters, reloads = 8, 1000
	events := int64(1_000_000)
	if testing.Short() {
		events = 40_000
	}
	before := goleak.IgnoreCurrent()
	h := newHost(t)
	h.opts.Logger = slog.New(slog.DiscardHandler)
	var late, open, inQueue, emitted, wrong atomic.Int64
	release := make(chan struct{})
	defer close(release)
	on := func(name string, fn func(*event.Compaction) error) runtime.Hook {
		return runtime.Hook{Name: name, Code: runtime.Code{runtime.Func("Handle", func(_ context.Context, e *event.Compaction) error { return fn(e) }, &h.SessionCompactBefore)}}
	}
	// Each healthy hook counts in a byte of its own. TokenCount is the event's number.
	h.start(
		on("1 fails", func(e *event.Compaction) error {
			if e.TokenCount%10 == 0 {
				return errors.New("no")
			}
			return nil
		}),
		on("2 plain", func(e *event.Compaction) error { e.MessageCount++; return nil }),
		on("3 panics", func(e *event.Compaction) error {
			if e.TokenCount%1000 == 0 {
				panic("no")
			}
			return nil
		}),
		runtime.Hook{Name: "4", Code: runtime.Code{
			runtime.New(func(context.Context, runtime.Env, map[string]int) (*counter, error) {
				open.Add(1)
				return &counter{late: &late, open: &open}, nil
			}),
			runtime.Method("Handle", (*counter).Handle, &h.SessionCompactBefore),
		}},
		timed(on("5 hangs", func(e *event.Compaction) error {
			if e.TokenCount%20_000 == 0 {
				hang(release)
				e.MessageCount = 0
			}
			return nil
		}), 20*time.Millisecond),
		timed(on("6 timed", func(e *event.Compaction) error { e.MessageCount += 1 << 16; return nil }), time.Hour),
		inBackground(on("7 queued", func(e *event.Compaction) error { inQueue.Add(int64(e.TokenCount)); return nil })),
	)

	var all sync.WaitGroup
	for range emitters {
		all.Go(func() {
			for n := emitted.Add(1); n <= events; n = emitted.Add(1) {
				// The emitters reload too, which spreads the reloads over the whole run and lets them overlap.
				if n%(events/reloads) == 0 {
					if err := h.rt.Reload(t.Context(), entries(fmt.Sprintf(`{"4": {version: %d}}`, n))); err != nil {
						t.Error(err)
					}
				}
				e := &event.Compaction{TokenCount: int(n)}
				if h.SessionCompactBefore.Emit(t.Context(), e); e.MessageCount != 0x010101 {
					wrong.Add(1)
				}
			}
		})
	}
	all.Wait()
	must(t, h.rt.Close(t.Context()))
	equal(t, []int64{wrong.Load(), late.Load(), open.Load(), inQueue.Load()}, []int64{0, 0, 0, events * (events + 1) / 2})
	goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("github.com/hookgen/hookgen/runtime_test.hang"))
	stacks := make([]byte, 1<<20)
	if hung := strings.Count(string(stacks[:goruntime.Stack(stacks, true)]), "runtime_test.hang("); hung == 0 || hung > 16+emitters {
		t.Errorf("%d calls hang", hung)
	}
}
