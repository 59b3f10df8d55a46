// Package node runs bundled scripts in Node.js processes, called workers, and makes calls to them.
// It knows the messages of worker.js, and nothing of the runtime.
package node

import (
	"context"
	"maps"
	"slices"
	"sync"
)

const (
	// mostAlone is how many scripts get a worker to themselves unasked. One costs tens of megabytes and a tenth of a second.
	mostAlone = 8
	// mostSharers bounds the scripts that start afresh when a shared worker is replaced.
	mostSharers = 128
)

// A Pool gives scripts their workers. The zero value is ready, and its methods are safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	workers map[*worker]*Module // to the module that it was started for
}

// Load begins to load a script, and does not wait for that.
func (p *Pool) Load(s Script) (*Module, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := &Module{Script: s, shared: !s.Alone && p.crowded()}
	if !m.shared || !p.join(m) {
		if err := start(m); err != nil {
			return nil, err
		}
		p.track(m.worker, m)
	}
	m.load()
	return m, nil
}

func (p *Pool) crowded() bool {
	alone := 0
	for w, first := range p.workers {
		if !first.shared && !first.Alone && !w.isRetired() {
			alone++
		}
	}
	return alone >= mostAlone
}

// join adds m to a shared worker that is just what it would start for itself, and reports whether there was one.
func (p *Pool) join(m *Module) bool {
	for w, first := range p.workers {
		if first.shared && first.Node == m.Node && slices.Equal(first.Environ, m.Environ) && w.adopt(m) {
			return true
		}
	}
	return false
}

func (p *Pool) track(w *worker, first *Module) {
	if p.workers == nil {
		p.workers = map[*worker]*Module{}
	}
	p.workers[w] = first
	go func() {
		<-w.ended
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.workers, w)
	}()
}

// Close stops the workers and waits for them. It kills those that are left when ctx ends.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	workers := slices.Collect(maps.Keys(p.workers))
	p.mu.Unlock()
	for _, w := range workers {
		w.retire(false)
	}
	for _, w := range workers {
		select {
		case <-w.ended:
		case <-ctx.Done():
			w.kill(errStopped)
			<-w.ended
		}
	}
}
