// Package sessionmemory saves the end of a conversation when its session is reset.
package sessionmemory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hookgen/hookgen/internal/hookio"
	"github.com/hookgen/hookgen/internal/memnote"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Settings come from the hook's entry in the config.
type Settings struct {
	// Messages is how many messages a note keeps. The default is 15.
	Messages *int `json:"messages"`
}

// Validate is called before New, and by the commands that show status.
func (s Settings) Validate() error {
	if s.Messages != nil && *s.Messages < 1 {
		return errors.New("messages must be at least 1")
	}
	return nil
}

// Hook writes notes.
type Hook struct {
	env      runtime.Env
	messages int
}

// New creates nothing: the folder appears with its first note.
func New(_ context.Context, env runtime.Env, s Settings) (*Hook, error) {
	return &Hook{env, *cmp.Or(s.Messages, new(15))}, nil
}

// Handle saves the session that /new or /reset ends.
func (h *Hook) Handle(ctx context.Context, e *event.Command) error {
	ended := e.SessionEntry
	if e.PreviousSessionEntry.SessionFile != "" || ended.SessionFile == "" && e.PreviousSessionEntry.SessionID != "" {
		ended = e.PreviousSessionEntry
	}
	return h.save(ctx, e.Head(), ended, e.Transcript)
}

// OnSessionAutoReset saves a session that has expired.
func (h *Hook) OnSessionAutoReset(ctx context.Context, e *event.Session) error {
	ended := e.SessionEntry
	ended.SessionID = cmp.Or(ended.SessionID, e.SessionID)
	return h.save(ctx, e.Head(), ended, e.Transcript)
}

func (h *Hook) save(ctx context.Context, e *runtime.Header, ended event.SessionEntry, transcript []event.Turn) error {
	if string(ended.Extra["incognito"]) == "true" {
		h.env.Logger.Info("saved no note: the session is incognito")
		return nil
	}
	workspace, err := hookio.Workspace(e, h.env)
	if err != nil {
		return err
	}
	t := tail{want: h.messages}
	for _, turn := range slices.Backward(transcript) {
		if !t.add(turn) {
			break
		}
	}
	if len(transcript) == 0 && ended.SessionFile != "" {
		switch err := t.readFile(ctx, ended.SessionFile); {
		case errors.Is(err, fs.ErrNotExist): // a host may create it with the first message
			hookio.Warn(h.env, "saved no note for a session whose sessionFile does not exist")
			return nil
		case err != nil:
			return fmt.Errorf("cannot read the sessionFile: %w", err)
		}
	}
	for _, loss := range t.losses {
		hookio.Warn(h.env, "%s", loss)
	}
	if len(t.turns) == 0 {
		h.env.Logger.Info("saved no note: the conversation is empty")
		return nil
	}
	name, err := memnote.Save(workspace, memnote.Note{SessionKey: e.SessionKey, Time: e.Time, Text: t.markdown(e.Time, ended.SessionID)})
	if err != nil {
		return fmt.Errorf("cannot write to the workspace's %s folder: %w", memnote.Dir, err)
	}
	h.env.Logger.Debug("saved a note", "name", name)
	return nil
}
