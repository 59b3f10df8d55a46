package runtime_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Hooks stands in for the function that hookgen generates.
func Hooks(t *event.Topics) runtime.Registry {
	greet := func(_ context.Context, e *event.Command) error {
		e.Reply("Hello, " + e.SenderID)
		return nil
	}
	return runtime.Registry{Topics: t, Hooks: []runtime.Hook{
		{Name: "greet", Events: []string{"command:new"}, Code: runtime.Code{runtime.Func("Handle", greet, &t.CommandNew)}},
	}}
}

func Example() {
	ctx := context.Background()
	var topics event.Topics
	rt, err := runtime.Start(ctx, Hooks(&topics), runtime.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = rt.Close(ctx) }()

	e := &event.Command{SenderID: "ada"}
	topics.CommandNew.Emit(ctx, e)
	fmt.Println(e.Messages)

	topics.AgentToolCall.Guard(func(_ context.Context, call *event.ToolCall) (event.Verdict, error) {
		if call.ToolName == "exec" {
			return event.Deny("no shell"), nil
		}
		return event.Allow(), nil
	})
	if out := topics.AgentToolCall.Emit(ctx, &event.ToolCall{ToolName: "exec"}); out.Denied {
		fmt.Println("denied:", out.Reason)
	}
	// Output:
	// [Hello, ada]
	// denied: no shell
}

// An observer opens a span in Start and ends it in End. With OpenTelemetry, those are tracer.Start and span.End.
func ExampleObserver() {
	type spanKey struct{}
	observer := &runtime.Observer{
		Start: func(ctx context.Context, call runtime.Call) context.Context {
			return context.WithValue(ctx, spanKey{}, call.Key+"/"+call.Hook)
		},
		End: func(ctx context.Context, _ runtime.Call, took time.Duration, err error) {
			fmt.Println("span", ctx.Value(spanKey{}), "slow:", took > time.Minute, "error:", err)
		},
	}

	ctx := context.Background()
	var topics event.Topics
	rt, err := runtime.Start(ctx, Hooks(&topics), runtime.Options{Observer: observer})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = rt.Close(ctx) }()
	topics.CommandNew.Emit(ctx, &event.Command{})
	// Output: span command:new/greet slow: false error: <nil>
}
