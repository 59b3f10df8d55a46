// Command bench runs every benchmark beside its peer, and prints the table of docs/performance.md.
// With arguments it runs only the benchmarks of those names, which are the folders beside it.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hookgen/hookgen/bench/internal/kit"
)

func main() {
	kit.Main(func(b *kit.Bench) {
		dir := filepath.Join(b.Checkout, "bench")
		names := os.Args[1:]
		if len(names) == 0 {
			names = []string{"dispatch", "generate", "load", "size"}
			for _, main := range kit.Must(filepath.Glob(filepath.Join(dir, "*", "main.go"))) {
				if name := filepath.Base(filepath.Dir(main)); !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
		fmt.Printf("%s on %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
		fmt.Println("| Work | hookgen | Beside | Ratio | Target |\n|---|---|---|---|---|")
		for _, name := range names {
			cmd := kit.Command(dir, b.Build(dir, "./"+name))
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
			kit.Check(cmd.Run())
		}
	})
}
