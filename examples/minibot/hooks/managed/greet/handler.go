// Package greet is the smallest hook: one function on a standard event.
package greet

import (
	"context"

	"github.com/hookgen/hookgen/runtime/event"
)

// Handle greets the sender.
func Handle(_ context.Context, e *event.Command) error {
	e.Reply("A fresh start for " + e.SenderID + ".")
	return nil
}
