// Package sessionstart reminds a new session of the one before it.
package sessionstart

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hookio"
	"github.com/hookgen/hookgen/runtime/memnote"
)

// Hook reads the notes that session-memory saves.
type Hook struct{ env runtime.Env }

// New reads nothing yet.
func New(_ context.Context, env runtime.Env) (*Hook, error) { return &Hook{env}, nil }

// Handle replies with the latest note of the event's session key.
func (h *Hook) Handle(ctx context.Context, e *event.Session) error {
	if e.SessionKey == "" {
		return nil // two sessions without a key need not be the same person's
	}
	workspace, err := hookio.Workspace(e.Head(), h.env)
	if errors.Is(err, hookio.ErrNoWorkspace) {
		return nil
	}
	if err != nil {
		return err
	}
	note, err := memnote.Latest(ctx, workspace, e.SessionKey, func(name string, why error) {
		hookio.Warn(h.env, "skipped %q: %v", memnote.Dir+"/"+name, why)
	})
	if err != nil {
		return fmt.Errorf("cannot read the workspace's %s folder: %w", memnote.Dir, err)
	}
	if note != nil {
		e.Reply(note.Text)
	}
	return nil
}
