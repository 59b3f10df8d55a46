// Package commandlogger keeps an audit log of commands.
package commandlogger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hookio"
)

// Hook appends to one log.
type Hook struct{ path string }

// New creates nothing: the log appears with its first line.
func New(_ context.Context, env runtime.Env) (*Hook, error) {
	return &Hook{path: filepath.Join(env.StateDir, "logs", "commands.log")}, nil
}

// An entry has Moltbot's fields, in its order.
type entry struct {
	Timestamp  string `json:"timestamp"`
	Action     string `json:"action"`
	SessionKey string `json:"sessionKey"`
	SenderID   string `json:"senderId"`
	Source     string `json:"source"`
}

// Handle logs one command.
func (h *Hook) Handle(_ context.Context, e *event.Command) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(entry{
		Timestamp: e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), Action: e.Action(), SessionKey: e.SessionKey,
		SenderID: cmp.Or(e.SenderID, "unknown"), Source: cmp.Or(e.CommandSource, "unknown"),
	})
	if err == nil {
		err = h.append(line.Bytes())
	}
	if err != nil {
		return fmt.Errorf("cannot write logs/commands.log in the state folder: %w", hookio.Cause(err))
	}
	return nil
}

// append opens the log for each line, since logrotate may have moved it.
func (h *Hook) append(line []byte) (err error) {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	// The lock is for the repairs below, which must not cut into another process's line.
	f, err := lockedfile.OpenFile(h.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := hookio.Size(f.File)
	if err != nil {
		return err
	}
	var last [1]byte
	if n, _ := f.ReadAt(last[:], max(size-1, 0)); n == 1 && last[0] != '\n' {
		line = append([]byte{'\n'}, line...) // a crash tore the line before, which must not spoil this one
	}
	n, err := f.Write(line)
	if err != nil && n > 0 {
		// Take back the part that fitted, unless something that takes no lock has changed the file since.
		if end, _ := f.Seek(0, io.SeekEnd); end == size+int64(n) {
			_ = f.Truncate(size)
		}
	}
	return err
}
