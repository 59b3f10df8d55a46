// Package gmail emits hooks.gmail for each new message in a Gmail mailbox, at least once and oldest first.
//
// One loop, the syncer, reads the mailbox's history from a stored cursor and delivers what it finds.
// Pushes, pulls and the timer only tell it when to look, so losing, repeating or reordering them loses no mail.
package gmail

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookgen/hookgen/hooks/bundled/gmail/internal/google"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Settings is empty: the hook is configured under hooks.gmail, where Moltbot keeps it.
type Settings struct{}

// Validate checks the config, the credentials file and the cursor. It writes nothing and calls nobody.
func (Settings) Validate(env runtime.Env) error {
	c, err := readConfig(env)
	if err != nil {
		return err
	}
	_, err = newStore(env.StateDir, c.Account).load()
	return err
}

// Hook watches one label of one mailbox.
type Hook struct {
	config *config
	topic  *runtime.Topic[*event.Mail]
	api    *google.Client
	store  *store
	health *health
	nudges *nudges
	waits  waits
}

// waits are the pauses that the config does not set. Tests shorten them.
type waits struct {
	backoff google.Backoff // at its start
	retry   time.Duration  // before a message that could not be fetched is first tried again
	// grace is how long subscribers may go on with a message after a stop or a reload, so that it need not be repeated.
	grace time.Duration
}

// New starts nothing: all the work is in Run.
func New(_ context.Context, env runtime.Env, _ Settings, topics *event.Topics) (*Hook, error) {
	return newHook(env, topics, waits{backoff: google.Backoff{First: time.Second / 4}, retry: 5 * time.Second, grace: 2 * time.Second})
}

func newHook(env runtime.Env, topics *event.Topics, w waits) (*Hook, error) {
	c, err := readConfig(env)
	if err != nil {
		return nil, err
	}
	return &Hook{
		config: c, topic: &topics.Gmail, store: newStore(env.StateDir, c.Account), health: newHealth(env), nudges: newNudges(),
		api: google.NewClient(c.Account, c.Credentials, c.Endpoint, partBytes+2*c.MaxBytes, w.backoff), waits: w,
	}, nil
}

// Run delivers mail until ctx ends. It gives up on nothing: a fault shows in status, and is tried again.
func (h *Hook) Run(ctx context.Context) error {
	defer h.api.Close()
	defer h.store.unlock()
	if !h.insist(ctx, starting, h.store.lock) {
		return nil
	}
	s := &syncer{Hook: h}
	if !h.insist(ctx, starting, func() error { return s.open(ctx) }) {
		return nil
	}

	var loops sync.WaitGroup
	defer loops.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	switch h.config.Delivery {
	case push:
		loops.Go(func() { h.servePushes(ctx, func() { h.keepWatch(ctx, s.label) }) })
	case pull:
		loops.Go(func() { h.pullNotifications(ctx) })
		loops.Go(func() { h.keepWatch(ctx, s.label) })
	}
	s.run(ctx)
	return nil
}

// insist calls try until it succeeds, backing off and keeping status up to date. It reports false if ctx ended first.
func (h *Hook) insist(ctx context.Context, a activity, try func() error) bool {
	backoff := h.waits.backoff
	for {
		err := try()
		if ctx.Err() != nil {
			return false
		}
		h.health.set(a, err)
		if err == nil {
			return true
		}
		pause := backoff.Next(err)
		if errors.Is(err, errLocked) {
			pause = min(pause, time.Second) // asking costs nothing, and mail is waiting
		}
		if !google.Sleep(ctx, pause) {
			return false
		}
	}
}

// labelID returns the id of the configured label, which may be given by its id or its name.
func (h *Hook) labelID(ctx context.Context) (string, error) {
	want := h.config.Label
	if system := strings.ToUpper(want); slices.Contains([]string{"INBOX", "SENT", "SPAM", "TRASH", "UNREAD", "STARRED", "IMPORTANT"}, system) {
		return system, nil
	}
	labels, err := h.api.Labels(ctx)
	if err != nil {
		return "", err
	}
	for _, label := range labels {
		if label.ID == want || strings.EqualFold(label.Name, want) {
			return label.ID, nil
		}
	}
	return "", problem{"the mailbox has no label with the name or id in " + section + ".label", `create it in Gmail, or correct the name; a nested one is "Parent/Child"`}
}
