// Package node runs one bundled hook in a Node.js process, a worker, and makes calls to it.
// It knows the messages of worker.js, and nothing of the runtime.
package node

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/hookgen/hookgen/runtime/script/internal/bundle"
)

//go:embed worker.js
var program string

const (
	// loadLimit bounds the start of Node and the hook's top-level code.
	loadLimit = 20 * time.Second
	// grace is how long a worker that is told to stop may go on with what its hook did not wait for.
	grace = 2 * time.Second
	// maxMessage is the size of the largest result.
	maxMessage = 128 << 20
	// maxLogLine is where a line of output is broken.
	maxLogLine = 16 << 10
)

// Options say what a worker runs, and how.
type Options struct {
	Node    string // the program
	Name    string // of the hook, for process listings
	Bundle  *bundle.Bundle
	Exports []string // which must all be functions
	Environ []string
	Logger  *slog.Logger
}

// A Worker is one process. Its methods are safe for concurrent use.
type Worker struct {
	cmd    *exec.Cmd
	logger *slog.Logger

	outbox, probes chan outgoing
	loaded         chan struct{} // closed once loadErr is set, or known to be nil
	loadErr        error
	ended          chan struct{} // closed once the process has gone and all that it said is handled
	endErr         error

	mu      sync.Mutex
	calls   map[uint64]*call
	lastID  uint64
	retired bool  // it takes no more calls
	faulty  bool  // so it gets no grace
	reaped  bool  // so its process id may be another's
	killed  error // why the host ended it
}

// An address tells the worker how to reach one of its sockets.
type address struct {
	FD    int    `json:"fd,omitempty"`
	Port  int    `json:"port,omitempty"`
	Token string `json:"token,omitempty"`
}

// Start starts a worker, and does not wait for it to load.
func Start(o Options) (*Worker, error) {
	// vm's modules run the bundle; the checks of async hooks would abort the process when the watchdog ends a spin.
	cmd := exec.Command(o.Node, "--experimental-vm-modules", "--no-force-async-hooks-checks", "-", o.Name)
	l, err := newLink(cmd)
	if err != nil {
		return nil, err
	}
	args, _ := json.Marshal([]any{struct { // strings and numbers cannot fail
		*bundle.Bundle
		Exports []string `json:"exports"`
	}{o.Bundle, o.Exports}, l.addresses})
	stdout, stderr := &lineLog{logger: o.Logger, level: slog.LevelInfo}, &lineLog{logger: o.Logger, level: slog.LevelWarn}
	cmd.Stdin = strings.NewReader(fmt.Sprintf("((require) => {\"use strict\";%s\nworker(...%s)})(require)", program, args))
	cmd.Env, cmd.Stdout, cmd.Stderr = o.Environ, stdout, stderr
	cmd.WaitDelay = 100 * time.Millisecond // for the hook's own children, which may hold its output open
	if err := cmd.Start(); err != nil {
		l.close()
		return nil, err
	}

	w := &Worker{
		cmd: cmd, logger: o.Logger, calls: map[uint64]*call{},
		outbox: make(chan outgoing, 64), probes: make(chan outgoing, 1), loaded: make(chan struct{}), ended: make(chan struct{}),
	}
	slow := time.AfterFunc(loadLimit, func() {
		if err := fmt.Errorf("its top-level code did not finish in %v", loadLimit); w.settleLoad(err) {
			w.kill(err)
		}
	})
	var talk sync.WaitGroup
	talk.Go(func() { w.converse(l) })
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		w.mu.Lock()
		kill(cmd.Process)
		w.reaped, w.retired, w.endErr = true, true, w.killed
		w.mu.Unlock()
		if w.endErr == nil {
			w.endErr = fmt.Errorf("its Node.js process ended: %v", cmd.ProcessState)
		}
		slow.Stop()
		l.abort()
		talk.Wait()
		l.close()
		stdout.flush()
		stderr.flush()
		w.settleLoad(w.endErr)
		close(w.ended)
	}()
	return w, nil
}

// converse returns when the worker has closed its sockets.
func (w *Worker) converse(l *link) {
	if err := l.accept(); err != nil {
		w.kill(nil)
		return
	}
	go w.write(l.conns[0], w.outbox)
	go w.write(l.conns[1], w.probes)
	var watchdog sync.WaitGroup
	watchdog.Go(func() { w.read(l.conns[1]) })
	w.read(l.conns[0])
	watchdog.Wait()
}

// An outgoing is a line for the worker and, if that is a call, the config that it is to see.
type outgoing struct {
	line []byte
	cfg  *json.RawMessage
}

// write has a goroutine to itself, since a worker that spins does not read.
func (w *Worker) write(conn net.Conn, from <-chan outgoing) {
	var sent *json.RawMessage
	for {
		select {
		case <-w.ended:
			return
		case out := <-from:
			if out.cfg != nil && out.cfg != sent {
				out.line, sent = fmt.Appendf(nil, "{\"cfg\":%s}\n%s", *out.cfg, out.line), out.cfg
			}
			_, _ = conn.Write(out.line) // it fails only when the worker has ended, which its calls learn from ended
		}
	}
}

// An incoming is a line from the worker.
type incoming struct {
	Kind string
	ID   uint64
	Result
}

func (w *Worker) read(conn io.Reader) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		var in incoming
		if json.Unmarshal(lines.Bytes(), &in) != nil {
			w.kill(errors.New("it wrote to the host's own socket"))
			return
		}
		w.handle(&in)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		w.kill(fmt.Errorf("its result is larger than %d MiB", maxMessage>>20))
	}
}

// settleLoad reports whether it was the first to say how the load went.
func (w *Worker) settleLoad(err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.loaded:
		return false
	default:
		w.loadErr, w.retired = err, w.retired || err != nil
		close(w.loaded)
		return true
	}
}

// Load waits until the hook's top-level code has run, and returns why that failed.
func (w *Worker) Load(ctx context.Context) error {
	select {
	case <-w.loaded:
		return w.loadErr
	default:
	}
	select {
	case <-w.loaded:
		return w.loadErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Ended is closed when the process has gone.
func (w *Worker) Ended() <-chan struct{} { return w.ended }

// Retired reports whether the worker takes no more calls.
func (w *Worker) Retired() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.retired
}

// Stop has the worker end, a short while after its last call.
func (w *Worker) Stop() { w.retire(false) }

func (w *Worker) retire(faulty bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if faulty || !w.retired {
		w.retired, w.faulty = true, faulty
		w.endIfIdle()
	}
}

// endIfIdle needs the lock.
func (w *Worker) endIfIdle() {
	switch {
	case !w.retired || w.reaped || len(w.calls) > 0:
	case w.faulty:
		kill(w.cmd.Process)
	default:
		select {
		case w.outbox <- outgoing{line: []byte("{\"stop\":true}\n")}:
		default: // it has long stopped reading
		}
		go func() {
			select {
			case <-w.ended:
			case <-time.After(grace):
				w.Kill()
			}
		}()
	}
}

// Kill ends the worker now.
func (w *Worker) Kill() { w.kill(errors.New("its Node.js process was stopped")) }

func (w *Worker) kill(why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.reaped {
		if w.retired = true; w.killed == nil {
			w.killed = why
		}
		kill(w.cmd.Process)
	}
}

func closeAll(conns [2]net.Conn) {
	for _, conn := range conns {
		if conn != nil {
			_ = conn.Close() // nothing is left to read or write
		}
	}
}

// A lineLog logs each line that is written to it.
type lineLog struct {
	logger  *slog.Logger
	level   slog.Level
	partial []byte
}

func (l *lineLog) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if l.partial = append(l.partial, line...); bytes.HasSuffix(line, []byte("\n")) || len(l.partial) >= maxLogLine {
			l.flush()
		}
	}
	return len(data), nil
}

func (l *lineLog) flush() {
	if text := bytes.TrimRight(l.partial, "\r\n"); len(text) > 0 {
		l.logger.Log(context.Background(), l.level, string(text))
	}
	l.partial = l.partial[:0]
}
