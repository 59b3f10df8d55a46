// Package bootmd has the agent carry out the workspace's BOOT.md when the gateway starts.
package bootmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/hookio"
)

const maxBytes = 1 << 20

// Hook reads BOOT.md.
type Hook struct{ env runtime.Env }

// New reads nothing yet.
func New(_ context.Context, env runtime.Env) (*Hook, error) { return &Hook{env}, nil }

// Handle adds BOOT.md to the prompts.
func (h *Hook) Handle(_ context.Context, e *event.Gateway) error {
	text, err := h.read(e.WorkspaceDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read BOOT.md: %w", err)
	}
	if text = strings.TrimSpace(text); text == "" {
		h.env.Logger.Info("added no prompt: the workspace has no BOOT.md, or a blank one")
		return nil
	}
	e.Prompts = append(e.Prompts, text)
	return nil
}

func (h *Hook) read(dir string) (string, error) {
	root, err := hookio.OpenRoot(dir, h.env)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	return hookio.ReadText(root.OpenFile, "BOOT.md", maxBytes)
}
