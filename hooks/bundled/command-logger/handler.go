// Package commandlogger keeps an audit log of commands.
package commandlogger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Hook appends to one log.
type Hook struct{ path string }

// New creates nothing: the log appears with its first line.
func New(_ context.Context, env runtime.Env) (*Hook, error) {
	return &Hook{path: filepath.Join(env.StateDir, "logs", "commands.log")}, nil
}

type entry struct {
	Timestamp  string `json:"timestamp"`
	Action     string `json:"action"`
	SessionKey string `json:"sessionKey"`
	SenderID   string `json:"senderId"`
	Source     string `json:"source"`
}

// Handle logs one command.
func (h *Hook) Handle(_ context.Context, e *event.Command) error {
	line, err := json.Marshal(entry{
		Timestamp: e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), Action: e.Action(), SessionKey: e.SessionKey,
		SenderID: cmp.Or(e.SenderID, "unknown"), Source: cmp.Or(e.CommandSource, "unknown"),
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// One write to a file opened for appending is not interleaved with another's.
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close())
}
