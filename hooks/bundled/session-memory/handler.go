// Package sessionmemory saves the end of a conversation when its session is reset.
package sessionmemory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hookio"
	"github.com/hookgen/hookgen/runtime/memnote"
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
	return h.save(ctx, e.Head(), e.PreviousSessionEntry, e.SessionEntry, e.Transcript)
}

// OnSessionAutoReset saves a session that has expired.
func (h *Hook) OnSessionAutoReset(ctx context.Context, e *event.Session) error {
	var previous event.SessionEntry // this payload has no field for it
	if data, err := json.Marshal(e.Context["previousSessionEntry"]); err != nil || json.Unmarshal(data, &previous) != nil {
		return errors.New("the event's previousSessionEntry must be an object, with strings for sessionId and sessionFile")
	}
	current := e.SessionEntry
	current.SessionID = cmp.Or(current.SessionID, e.SessionID)
	return h.save(ctx, e.Head(), previous, current, e.Transcript)
}

func incognito(entry event.SessionEntry) bool { return string(entry.Extra["incognito"]) == "true" }

func (h *Hook) save(ctx context.Context, e *runtime.Header, previous, current event.SessionEntry, transcript []event.Turn) error {
	ended := current
	if previous.SessionFile != "" || current.SessionFile == "" && previous.SessionID != "" {
		ended = previous
	}
	if incognito(previous) || incognito(ended) {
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
