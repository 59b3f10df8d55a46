// Command dispatch generates and compiles registries of 10, 100 and 1,000 hooks, and has package measure time them.
package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookgen/hookgen/bench/internal/kit"
)

func main() {
	kit.Main(func(b *kit.Bench) {
		hookgen := b.Build(b.Checkout, "./cmd/hookgen")
		for _, n := range []int{10, 100, 1000} {
			dir := b.Module()
			kit.Hooks(dir, n)
			var imports, handlers strings.Builder
			for _, hook := range kit.Must(os.ReadDir(filepath.Join(dir, "hooks", "managed"))) { // by name, as they are dispatched
				fmt.Fprintf(&imports, "import \"example.com/bot/hooks/managed/%s\"\n", hook.Name())
				fmt.Fprintf(&handlers, "%s.Handle,\n", hook.Name())
			}
			kit.Write(filepath.Join(dir, "main.go"), fmt.Sprintf(
				"package main\nimport \"github.com/hookgen/hookgen/bench/dispatch/measure\"\n%sfunc main() { measure.Run(Hooks, []measure.Handler{\n%s}) }\n", &imports, &handlers))
			kit.Output(kit.Command(dir, hookgen))
			b.AddPeers(dir)
			besideBareLoop(b, dir, n)
			if n == 10 {
				fmt.Print(kit.Output(kit.Command(dir, b.Build(dir, "."))))
			}
		}
	})
}

// besideBareLoop gives each side its best of several link orders. With hundreds of callees, where the functions lie
// decides whether the processor predicts the calls, which can make either loop five times slower.
func besideBareLoop(b *kit.Bench, dir string, n int) {
	const layouts = 4
	ours, bare, allocs := math.Inf(1), math.Inf(1), 0.0
	for seed := range layouts {
		var o, l, a float64
		kit.Must(fmt.Sscan(kit.Output(kit.Command(dir, b.Build(dir, ".", fmt.Sprint("-ldflags=-randlayout=", seed)), "loops")), &o, &l, &a))
		ours, bare, allocs = min(ours, o), min(bare, l), max(allocs, a)
	}
	kit.Row(fmt.Sprintf("Dispatch to %d generated hooks", n), fmt.Sprintf("%s, %.0f allocs", kit.Nanos(ours), allocs), "bare loop: "+kit.Nanos(bare),
		fmt.Sprintf("%.2f× the time", ours/bare), "at most 1.5×, no allocation", ours <= 1.5*bare && allocs == 0)
}
