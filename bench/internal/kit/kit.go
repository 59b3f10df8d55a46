// Package kit is what the benchmarks share: building, timing side by side, and printing rows of one table.
package kit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const self = "github.com/hookgen/hookgen"

// A Bench is one benchmark program's run. Its methods panic on an error, which Main reports.
type Bench struct {
	Checkout string // the repository
	Dir      string // scratch space, removed at the end
}

// Main runs a benchmark program, from anywhere in the bench module.
func Main(run func(*Bench)) {
	b := &Bench{Dir: Must(os.MkdirTemp("", "hookgen-bench"))}
	defer func() { Check(os.RemoveAll(b.Dir)) }()
	b.Checkout = strings.TrimSpace(Output(Command("", "go", "list", "-m", "-f", "{{.Dir}}", self)))
	run(b)
}

// Check panics on an error: a figure from a run that went wrong is worse than none.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Check for a call with a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Command returns a command to run in dir, which builds static binaries if it builds any.
func Command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

// Output runs cmd, and returns its standard output.
func Output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Errorf("%v: %w\n%s%s", cmd.Args, err, out, &stderr))
	}
	return string(out)
}

// Write writes a file, and the folders above it.
func Write(path, text string) {
	Check(os.MkdirAll(filepath.Dir(path), 0o755))
	Check(os.WriteFile(path, []byte(text), 0o644))
}

// Build builds the package pkg of the module in dir, and returns the binary.
func (b *Bench) Build(dir, pkg string, flags ...string) string {
	bin := filepath.Join(Must(os.MkdirTemp(b.Dir, "bin")), filepath.Base(filepath.Join(dir, pkg)))
	Output(Command(dir, "go", slices.Concat([]string{"build", "-o", bin}, flags, []string{pkg})...))
	return bin
}

// Module makes a new module example.com/bot that uses the checkout, and the peers, and returns its folder.
func (b *Bench) Module() string {
	dir := Must(os.MkdirTemp(b.Dir, "module"))
	var sums string
	for _, from := range []string{b.Checkout, filepath.Join(b.Checkout, "bench")} {
		sum, _ := os.ReadFile(filepath.Join(from, "go.sum")) // a module with no dependencies has none
		sums += string(sum)
	}
	Write(filepath.Join(dir, "go.sum"), sums)
	Write(filepath.Join(dir, "go.mod"), string(Must(os.ReadFile(filepath.Join(b.Checkout, "go.mod")))))
	Output(Command(dir, "go", "mod", "edit", "-module", "example.com/bot", "-require", self+"@v0.0.0", "-replace", self+"="+b.Checkout))
	return dir
}

// Hooks writes n hooks that do nothing on command:new, as hooks/managed/h0 and so on.
func Hooks(dir string, n int) {
	for i := range n {
		folder := filepath.Join(dir, "hooks", "managed", fmt.Sprint("h", i))
		Write(filepath.Join(folder, "HOOK.md"), fmt.Sprintf("---\nname: h%d\ndescription: \"Hook number %[1]d\"\nevents: [\"command:new\"]\n---\n\n# Hook %[1]d\n\nIt does nothing.\n", i))
		Write(filepath.Join(folder, "handler.go"), fmt.Sprintf(`package h%d

import (
	"context"

	"github.com/hookgen/hookgen/runtime/event"
)

func Handle(ctx context.Context, e *event.Command) error { return nil }
`, i))
	}
}

// AddPeers lets a module made by Module import the bench module and the peers, and resolves what its files import.
func (b *Bench) AddPeers(dir string) {
	Output(Command(dir, "go", "mod", "edit", "-require", self+"/bench@v0.0.0", "-replace", self+"/bench="+filepath.Join(b.Checkout, "bench")))
	Output(Command(dir, "go", "list", "-mod=mod", "-deps", "-tags", "wireinject", "./..."))
}
