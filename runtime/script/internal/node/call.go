package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// ErrNotBegun is wrapped by the error of a call that the handler never saw, and that another worker can therefore take.
var ErrNotBegun = errors.New("the handler was not called")

// A Request is one call of a handler.
type Request struct {
	Export string
	Event  json.RawMessage
	// Config becomes context.cfg. It is sent only if the worker was last sent another pointer.
	Config *json.RawMessage
}

// A Result is what a handler did.
type Result struct {
	Error string // what it threw, or why it says it failed

	// What it returned.
	Reply       string
	Block       bool
	BlockReason string
	Bare        bool // true or false, rather than an object

	// What it changed. Messages is nil if nothing is known of that.
	Changed    map[string]string // the JSON of keys of the context
	Removed    []string
	Messages   []string
	SessionKey string
}

type call struct {
	began  bool
	result chan *Result
}

// Call calls a handler of a worker that has loaded. If ctx reaches its deadline first, the worker is retired.
func (w *Worker) Call(ctx context.Context, r Request) (*Result, error) {
	c := &call{result: make(chan *Result, 1)}
	w.mu.Lock()
	if w.retired {
		w.mu.Unlock()
		return nil, ErrNotBegun
	}
	w.lastID++
	id := w.lastID
	w.calls[id] = c
	w.mu.Unlock()
	defer w.forget(id)

	export, _ := json.Marshal(r.Export) // a string cannot fail
	out, outbox := outgoing{fmt.Appendf(nil, "{\"id\":%d,\"export\":%s,\"event\":%s}\n", id, export, r.Event), r.Config}, w.outbox
	patience := patienceFor(ctx)
	tick := time.NewTicker(patience / 4)
	defer tick.Stop()
	for waited := time.Duration(0); ; {
		select {
		case outbox <- out:
			outbox = nil
		case result := <-c.result:
			return result, nil
		case <-tick.C:
			waited += patience / 4
			w.probe(patience, waited)
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				w.retire(true)
			}
			return nil, ctx.Err()
		case <-w.ended:
			switch {
			case len(c.result) > 0:
				return <-c.result, nil
			case c.began:
				return nil, w.endErr
			}
			return nil, fmt.Errorf("%w: %w", ErrNotBegun, w.endErr)
		}
	}
}

// patienceFor returns how much computing without a pause counts as a spin, when it holds this call up.
func patienceFor(ctx context.Context) time.Duration {
	const least, most = 100 * time.Millisecond, 2 * time.Second
	if deadline, ok := ctx.Deadline(); ok {
		return min(max(time.Until(deadline)/8, least), most)
	}
	return most
}

// probe has the watchdog look for a spin. A call that is alone in the worker may use all of its time.
func (w *Worker) probe(patience, waited time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var spared uint64
	anyBegan := false
	for id, c := range w.calls {
		if anyBegan = anyBegan || c.began; len(w.calls) == 1 {
			spared = id
		}
	}
	if w.faulty && !anyBegan && waited >= patience && !w.reaped {
		kill(w.cmd.Process) // it is stuck where the watchdog cannot reach, and these calls can go elsewhere
		return
	}
	select {
	case w.probes <- outgoing{line: fmt.Appendf(nil, "{\"patience\":%d,\"spared\":%d}\n", patience.Milliseconds(), spared)}:
	default:
	}
}

func (w *Worker) forget(id uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.calls, id)
	w.endIfIdle()
}

func (w *Worker) handle(in *incoming) {
	switch in.Kind {
	case "ready":
		w.settleLoad(nil)
	case "unloadable":
		w.settleLoad(errors.New(in.Error))
		w.Kill()
	case "stray":
		w.logger.Error("script failed outside a call", "error", in.Error)
	case "spent":
		w.retire(true)
	case "began":
		w.mu.Lock()
		if c := w.calls[in.ID]; c != nil {
			c.began = true
		}
		w.mu.Unlock()
	case "spun":
		const why = "it computed without a pause while other calls waited, and was stopped"
		w.retire(true)
		if !w.deliver(in.ID, &Result{Error: why}) {
			w.logger.Error("script failed outside a call", "error", why)
		}
	case "result":
		w.deliver(in.ID, &in.Result)
	}
}

// deliver reports whether the call was still waiting.
func (w *Worker) deliver(id uint64, result *Result) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.calls[id]
	if c == nil || len(c.result) > 0 {
		return false
	}
	c.result <- result
	return true
}
