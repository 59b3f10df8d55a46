// Package dicecheer handles an event of the host's own.
package dicecheer

import (
	"context"
	"fmt"

	"github.com/hookgen/hookgen/examples/minibot/events"
)

// Handle cheers the highest roll.
func Handle(_ context.Context, e *events.Roll) error {
	if e.Value == e.Sides {
		e.Reply(fmt.Sprintf("That is the best a d%d can do!", e.Sides))
	}
	return nil
}
