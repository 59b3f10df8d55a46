// Command load times Start and Reload with 1,000 hooks that need programs, variables and config.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hookgen/hookgen/bench/internal/kit"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// moltbot is what its discovery of 1,000 hooks took on two cores. It is quoted, since Moltbot does not run here.
const moltbot = 440 * time.Millisecond

func main() {
	kit.Main(func(b *kit.Bench) {
		// The programs come last on a PATH of usual length.
		kit.Check(os.Setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:"+b.Dir))
		for i := range 50 {
			kit.Check(os.WriteFile(filepath.Join(b.Dir, fmt.Sprint("tool", i)), nil, 0o755))
			kit.Check(os.Setenv(fmt.Sprint("TOKEN_", i), "x"))
		}
		start, reload := measures(1000)
		startLarge, _ := measures(10_000)
		took := kit.Medians(21, start, reload, startLarge)
		for i, work := range []string{"`Start` with 1,000 hooks that need bins, env and config", "`Reload`, the same"} {
			ratio := float64(moltbot) / float64(took[i])
			kit.Row(work, kit.Short(took[i]), "Moltbot's discovery: 440ms (quoted, not run)", fmt.Sprintf("%.0f× as fast", ratio), "50×", ratio >= 50)
		}
		kit.Row("`Start` with 10,000", kit.Short(took[2]), "1,000: "+kit.Short(took[0]), fmt.Sprintf("%.1f× the time", float64(took[2])/float64(took[0])), "", true)
	})
}

func measures(n int) (start, reload func() time.Duration) {
	ctx := context.Background()
	topics := new(event.Topics)
	reg := runtime.Registry{Topics: topics}
	services, entries := map[string]any{}, map[string]any{}
	for i := range n {
		name := fmt.Sprint("h", i)
		services[name], entries[name] = map[string]any{"url": "https://example.com"}, map[string]any{"enabled": true}
		reg.Hooks = append(reg.Hooks, runtime.Hook{
			Name: name, Events: []string{"command:new"},
			Requires: runtime.Requires{Bins: []string{fmt.Sprint("tool", i%50)}, Env: []string{fmt.Sprint("TOKEN_", i%50)}, Config: []string{"services." + name + ".url"}},
			Code:     runtime.Code{runtime.Func("Handle", func(context.Context, *event.Command) error { return nil }, &topics.CommandNew)},
		})
	}
	opts := runtime.Options{Config: runtime.Config{"services": services, "hooks": map[string]any{"internal": map[string]any{"entries": entries}}}}
	var rt *runtime.Runtime
	start = func() time.Duration {
		if rt != nil {
			kit.Check(rt.Close(ctx))
		}
		took := kit.Time(func() { rt = kit.Must(runtime.Start(ctx, reg, opts)) })
		if running := len(rt.Status().Events[0].Subscribers); running != n {
			panic(fmt.Sprint("only ", running, " hooks run"))
		}
		return took
	}
	return start, func() time.Duration { return kit.Time(func() { kit.Check(rt.Reload(ctx, opts.Config)) }) }
}
