package google

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// A Backoff gives pauses that double from First to a minute.
type Backoff struct {
	First time.Duration
	last  time.Duration
}

// Next returns the next pause, less up to a quarter so that clients fall out of step, or longer if err asks for that.
func (b *Backoff) Next(err error) time.Duration {
	b.last = min(max(2*b.last, b.First), time.Minute)
	pause := b.last - rand.N(b.last/4)
	if e, ok := errors.AsType[*Error](err); ok {
		return max(pause, e.retryAfter)
	}
	return pause
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
