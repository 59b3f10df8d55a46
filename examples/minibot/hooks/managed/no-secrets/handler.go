// Package nosecrets is a guard: it can deny the event of a gate.
package nosecrets

import (
	"context"
	"strings"

	"github.com/hookgen/hookgen/runtime/event"
)

// Handle denies a message that mentions a password.
func Handle(_ context.Context, e *event.Message) (event.Verdict, error) {
	if strings.Contains(strings.ToLower(e.Content), "password") {
		return event.Deny("it mentions a password"), nil
	}
	return event.Allow(), nil
}
