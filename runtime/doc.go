// Package runtime dispatches events to the hooks of a generated registry, and decides which of them may run.
//
// A host declares its events as [Topic] and [Gate] fields of one struct, starts the registry, and emits:
//
//	var topics event.Topics
//	rt, err := runtime.Start(ctx, Hooks(&topics), runtime.Options{Config: cfg})
//	if err != nil {
//		return err
//	}
//	defer rt.Close(ctx)
//	topics.CommandNew.Emit(ctx, &event.Command{SenderID: "u1"})
//
// Everything that can be decided ahead of time is decided by [Start] and [Runtime.Reload],
// so a dispatch is an atomic load and a loop. [Runtime.Status] says why a hook does not run.
//
// The package depends on nothing outside this module and the standard library.
package runtime
