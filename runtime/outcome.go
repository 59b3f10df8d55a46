package runtime

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A Verdict is a guard's answer. The zero value denies.
type Verdict struct {
	allowed bool
	reason  string
}

// Allow lets the event go on to the next guard.
func Allow() Verdict { return Verdict{allowed: true} }

// Deny stops the event.
func Deny(reason string) Verdict { return Verdict{reason: reason} }

// Allowed reports whether v came from Allow.
func (v Verdict) Allowed() bool { return v.allowed }

// Reason returns what was given to Deny.
func (v Verdict) Reason() string { return v.reason }

// An Outcome is the result of one dispatch. Only a Gate can be denied.
type Outcome struct {
	Denied   bool
	Reason   string // why it was denied
	Hook     string // the guard that denied it
	Failures Failures
}

var (
	// ErrTimeout is wrapped by the failure of a call that outlasted its timeout,
	// or that was not made because too many earlier ones still hang.
	ErrTimeout = errors.New("timed out")
	// ErrClosed is the error of whatever needs a runtime that has been closed.
	ErrClosed = errors.New("the hook runtime is closed")
)

// ByHost is the Hook of a Failure that is no hook's: the Sink's, or that of a runtime that is closing.
const ByHost = "(host)"

// A Failure is a hook's error, panic or timeout.
type Failure struct {
	Hook  string
	Key   string // the event; empty for a failure of Run or Close
	Err   error
	Stack string // where it panicked; empty otherwise
}

func (f Failure) Error() string {
	if f.Key == "" {
		return fmt.Sprintf("hook %s: %v", f.Hook, f.Err)
	}
	return fmt.Sprintf("hook %s on %s: %v", f.Hook, f.Key, f.Err)
}

func (f Failure) Unwrap() error { return f.Err }

// Failures are those of one dispatch, in order. They have already been reported, so a host may ignore them.
type Failures []Failure

// Err joins the failures into one error, which is nil if there are none.
func (fs Failures) Err() error {
	errs := make([]error, len(fs))
	for i, f := range fs {
		errs[i] = f
	}
	return errors.Join(errs...)
}

type panicError struct {
	value any
	stack string
}

// panicked must be called from the deferred function, while the stack is still the handler's.
func panicked(value any) error { return &panicError{value, string(debug.Stack())} }

func (p *panicError) Error() string { return fmt.Sprint("panic: ", p.value) }

func (p *panicError) Unwrap() error {
	err, _ := p.value.(error)
	return err
}

// protect calls a hook's code and turns its panic into an error.
func protect(fn func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = panicked(r)
		}
	}()
	return fn()
}
