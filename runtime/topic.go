package runtime

import (
	"context"
	"reflect"
	"sync/atomic"
)

// A Topic is one event of a host, with payload E, a pointer to a struct that embeds [Header].
// Its zero value is ready to use, and safe for concurrent use. It must not be copied.
type Topic[E Any] struct {
	list atomic.Pointer[list[E]] // nil while nobody listens
	subs subscribers
}

// A list is a plan, with its handlers as bare functions if none of them needs more than a call.
type list[E Any] struct {
	plain []func(context.Context, E) error
	plan
}

// Active reports whether anyone listens, so that a host can skip building the event.
func (t *Topic[E]) Active() bool { return t.list.Load() != nil }

// Emit runs the subscribers in order. Each sees the rewrites before it, and a failure stops none of the others.
func (t *Topic[E]) Emit(ctx context.Context, e E) (failed Failures) {
	l := t.list.Load()
	if l == nil {
		return nil
	}
	l.stamp(e.Head())
	if l.plain == nil {
		return l.dispatch(ctx, e).Failures
	}
	for next := 0; next < len(l.plain); {
		next = l.run(ctx, e, next, &failed)
	}
	return failed
}

// run calls handlers until one fails, and returns where to resume. So a dispatch pays for one defer, not one a handler.
func (l *list[E]) run(ctx context.Context, e E, from int, failed *Failures) (next int) {
	returned := false
	defer func() {
		if returned {
			return
		}
		if r := recover(); r != nil {
			*failed = append(*failed, l.steps[next-1].fail(e.Head().Key, panicked(r)))
		}
	}()
	var err error
	for _, fn := range l.plain[from:] {
		from++
		next = from
		if err = fn(ctx, e); err != nil {
			break
		}
	}
	returned = true
	if err != nil {
		*failed = append(*failed, l.steps[next-1].fail(e.Head().Key, err))
	}
	return next
}

// EmitAs is Emit for an open topic, one tagged like `hook:"command:*"`: the event goes out under key.
// If the host has a topic of its own for that key and payload, the event goes there instead.
func (t *Topic[E]) EmitAs(ctx context.Context, key string, e E) Failures {
	if rt := t.subs.runtime(); rt != nil {
		if out, err := rt.Emit(ctx, key, e); err == nil {
			return out.Failures
		}
	}
	e.Head().Key = key
	return t.Emit(ctx, e)
}

// On registers a handler in code, and returns a function that unregisters it.
func (t *Topic[E]) On(fn func(context.Context, E) error) (off func()) {
	return subscribe(t, codeStep(fn, Func("", fn).bind(nil)))
}

// A Gate is a topic whose event can be denied by a guard.
type Gate[E Any] struct{ topic Topic[E] }

// Active reports whether Emit could do anything, such as deny.
func (g *Gate[E]) Active() bool { return g.topic.Active() }

// Emit runs the handlers, then the guards, up to the first denial. Act on e as they left it.
func (g *Gate[E]) Emit(ctx context.Context, e E) Outcome {
	l := g.topic.list.Load()
	if l == nil {
		return Outcome{}
	}
	l.stamp(e.Head())
	return l.dispatch(ctx, e)
}

// On registers a handler in code, and returns a function that unregisters it.
func (g *Gate[E]) On(fn func(context.Context, E) error) (off func()) { return g.topic.On(fn) }

// Guard registers a guard in code, and returns a function that unregisters it.
// Like any guard it judges a copy of the event, and has 15 seconds.
func (g *Gate[E]) Guard(fn func(context.Context, E) (Verdict, error)) (off func()) {
	s := codeStep(fn, GuardFunc("", fn).bind(nil))
	s.Guard, s.timeout = true, guardTimeout
	return subscribe(&g.topic, s)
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

func (t *Topic[E]) port() port { return t }
func (t *Topic[E]) carries(E)  {}
func (g *Gate[E]) port() port  { return &g.topic }
func (g *Gate[E]) carries(E)   {}
func (g *Gate[E]) gated()      {}

// A port is what the rest of the runtime needs of a topic.
type port interface {
	subscribers() *subscribers
	payload() reflect.Type
	current() *plan
	publish(*plan)
	emit(context.Context, Any) Failures
	ownClone(Any) (Any, bool)
}

func (t *Topic[E]) subscribers() *subscribers { return &t.subs }
func (t *Topic[E]) payload() reflect.Type     { return reflect.TypeFor[E]() }

func (t *Topic[E]) emit(ctx context.Context, e Any) Failures { return t.Emit(ctx, e.(E)) }

func (t *Topic[E]) ownClone(e Any) (Any, bool) {
	if c, ok := e.(interface{ Clone() E }); ok {
		return c.Clone(), true
	}
	return nil, false
}

func (t *Topic[E]) current() *plan {
	if l := t.list.Load(); l != nil {
		return &l.plan
	}
	return nil
}

func (t *Topic[E]) publish(p *plan) {
	if p == nil {
		t.list.Store(nil)
		return
	}
	l := &list[E]{plan: *p}
	if p.isPlain() {
		l.plain = make([]func(context.Context, E) error, len(p.steps))
		for i, s := range p.steps {
			fn, ok := s.typed.(func(context.Context, E) error)
			if !ok {
				fn = func(ctx context.Context, e E) error {
					_, err := s.call(ctx, e)
					return err
				}
			}
			l.plain[i] = fn
		}
	}
	t.list.Store(l)
}
