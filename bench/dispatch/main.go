// Command dispatch generates and compiles registries of 10, 100 and 1,000 hooks, and has package measure time them.
package main

import (
	"fmt"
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
			for i := range n {
				fmt.Fprintf(&imports, "import \"example.com/bot/hooks/managed/h%d\"\n", i)
				fmt.Fprintf(&handlers, "h%d.Handle,\n", i)
			}
			kit.Write(filepath.Join(dir, "main.go"), fmt.Sprintf(
				"package main\nimport \"github.com/hookgen/hookgen/bench/dispatch/measure\"\n%sfunc main() { measure.Run(Hooks, []measure.Handler{\n%s}) }\n", &imports, &handlers))
			kit.Output(kit.Command(dir, hookgen))
			b.AddPeers(dir)
			fmt.Print(kit.Output(kit.Command(dir, b.Build(dir, "."))))
		}
	})
}
