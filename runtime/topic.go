package runtime

import (
	"context"
	"reflect"
)

// A Topic is one event of a host, with payload E, a pointer to a struct that embeds [Header].
// Its zero value is ready to use, and safe for concurrent use. It must not be copied.
type Topic[E Any] struct{ channel channel }

// Active reports whether anyone listens, so that a host can skip building the event.
func (t *Topic[E]) Active() bool { return t.channel.plan.Load() != nil }

// Emit runs the subscribers in order. Each sees the rewrites before it, and a failure stops none of the others.
func (t *Topic[E]) Emit(ctx context.Context, e E) (failed Failures) {
	p := t.channel.plan.Load()
	if p == nil {
		return nil
	}
	p.stamp(e.Head())
	plain, ok := p.plain.([]func(context.Context, E) error)
	if !ok {
		return p.dispatch(ctx, e).Failures
	}

	// One defer serves all the handlers. After a failure, the general dispatch takes the rest.
	const none = -1
	running := none
	defer func() {
		if running != none {
			if r := recover(); r != nil {
				failed = p.resume(ctx, e, running, panicked(r))
			}
		}
	}()
	for i, fn := range plain {
		running = i
		if err := fn(ctx, e); err != nil {
			running = none
			return p.resume(ctx, e, i, err)
		}
	}
	running = none
	return nil
}

// EmitAs is Emit for an open topic, one tagged like `hook:"command:*"`: the event goes out under key.
// If the host has a topic of its own for that key and payload, the event goes there instead.
func (t *Topic[E]) EmitAs(ctx context.Context, key string, e E) Failures {
	if rt := t.channel.runtime(); rt != nil {
		if out, err := rt.Emit(ctx, key, e); err == nil {
			return out.Failures
		}
	}
	e.Head().Key = key
	return t.Emit(ctx, e)
}

// On registers a handler in code, and returns a function that unregisters it.
func (t *Topic[E]) On(fn func(context.Context, E) error) (off func()) {
	return subscribe(t.port(), codeStep(fn, Func("", fn).bind(nil)))
}

// A Gate is a topic whose event can be denied by a guard.
type Gate[E Any] struct{ channel channel }

// Active reports whether Emit could do anything, such as deny.
func (g *Gate[E]) Active() bool { return g.channel.plan.Load() != nil }

// Emit runs the handlers, then the guards, up to the first denial. Act on e as they left it.
func (g *Gate[E]) Emit(ctx context.Context, e E) Outcome { return g.channel.emit(ctx, e) }

// On registers a handler in code, and returns a function that unregisters it.
func (g *Gate[E]) On(fn func(context.Context, E) error) (off func()) {
	return subscribe(g.port(), codeStep(fn, Func("", fn).bind(nil)))
}

// Guard registers a guard in code, and returns a function that unregisters it.
// Like any guard it judges a copy of the event, and has 15 seconds.
func (g *Gate[E]) Guard(fn func(context.Context, E) (Verdict, error)) (off func()) {
	s := codeStep(fn, GuardFunc("", fn).bind(nil))
	s.Guard, s.timeout = true, guardTimeout
	return subscribe(g.port(), s)
}

// A Target is a *Topic[E] or a *Gate[E].
type Target[E any] interface {
	field
	carries(E)
}

// A GateOf is a *Gate[E].
type GateOf[E any] interface {
	Target[E]
	gated()
}

// field is a Topic or a Gate, whatever its payload.
type field interface{ port() port }

func (t *Topic[E]) port() port { return port{&t.channel, payloadOf[E]{}} }
func (t *Topic[E]) carries(E)  {}
func (g *Gate[E]) port() port  { return port{&g.channel, payloadOf[E]{}} }
func (g *Gate[E]) carries(E)   {}
func (g *Gate[E]) gated()      {}

// A port is a topic as the rest of the runtime sees it. Little here is generic, since each payload adds its own copy to the binary.
type port struct {
	*channel
	payload
}

// A payload is the part of a topic's work that needs its type.
type payload interface {
	typ() reflect.Type
	ownClone(Any) Any
	bareFunctions([]*step) any
}

type payloadOf[E Any] struct{}

func (payloadOf[E]) typ() reflect.Type { return reflect.TypeFor[E]() }

// ownClone returns nil if the payload has no Clone.
//
//go:noinline
func (payloadOf[E]) ownClone(e Any) Any {
	if c, ok := e.(interface{ Clone() E }); ok {
		return c.Clone()
	}
	return nil
}

// bareFunctions, like ownClone, is kept from being inlined into the wrapper of every payload.
//
//go:noinline
func (payloadOf[E]) bareFunctions(steps []*step) any {
	fns := make([]func(context.Context, E) error, len(steps))
	for i, s := range steps {
		var ok bool
		if fns[i], ok = s.typed.(func(context.Context, E) error); !ok {
			fns[i] = func(ctx context.Context, e E) error {
				_, err := s.call(ctx, e)
				return err
			}
		}
	}
	return fns
}
