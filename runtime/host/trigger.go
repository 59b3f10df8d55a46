package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookgen/hookgen/internal/wire"
	"github.com/hookgen/hookgen/runtime"
)

func (h *Host) triggerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "trigger KEY", Short: "Fire one event and print the result; exit 2 if it is denied", Args: cobra.ExactArgs(1)}
	session := cmd.Flags().String("session", "", "the event's session `key`")
	text := cmd.Flags().String("context", "{}", "the event's context, as a `JSON` object")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var given map[string]json.RawMessage
		if err := json.Unmarshal([]byte(*text), &given); err != nil {
			return fmt.Errorf("--context must be a JSON object: %w", err)
		}
		opts, err := h.options(cmd)
		if err != nil {
			return err
		}
		rt, err := runtime.Start(cmd.Context(), h.registry, opts)
		if err != nil {
			return err
		}
		defer func() {
			ctx, cancel := context.WithTimeout(cmd.Context(), defaultTimeout)
			defer cancel()
			err = errors.Join(err, rt.Close(ctx))
		}()

		e, err := rt.NewEvent(args[0])
		if err != nil {
			return err
		}
		e.Head().SessionKey, e.Head().Time = *session, time.Now()
		if err := wire.SetContext(e, given); err != nil {
			return err
		}
		out, err := rt.Emit(cmd.Context(), args[0], e)
		if err != nil {
			return err
		}
		if err = json.NewEncoder(cmd.OutOrStdout()).Encode(newResult(e, given, out)); err == nil && out.Denied {
			return exitStatus(2)
		}
		return err
	}
	return cmd
}

// A result is an event after its hooks.
type result struct {
	Type       string         `json:"type"`
	Action     string         `json:"action"`
	SessionKey string         `json:"sessionKey"`
	Context    map[string]any `json:"context"`
	Timestamp  time.Time      `json:"timestamp"`
	Messages   []string       `json:"messages"`
	Denied     bool           `json:"denied"`
	Reason     string         `json:"reason,omitempty"`
	Errors     []hookError    `json:"errors"`
}

type hookError struct {
	Hook  string `json:"hook"`
	Error string `json:"error"`
}

func newResult(e runtime.Any, given map[string]json.RawMessage, out runtime.Outcome) result {
	h := e.Head()
	r := result{
		SessionKey: h.SessionKey, Context: wire.Context(e, given), Timestamp: h.Time.UTC(),
		Messages: notNull(h.Messages), Denied: out.Denied, Reason: out.Reason, Errors: []hookError{},
	}
	r.Type, r.Action = wire.Split(h.Key)
	for _, f := range out.Failures {
		r.Errors = append(r.Errors, hookError{f.Hook, f.Err.Error()})
	}
	return r
}
