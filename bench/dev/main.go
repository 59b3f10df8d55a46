// Command dev times hookgen dev, from a saved file to the new program's start, beside go build and a restart done directly.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookgen/hookgen/bench/internal/kit"
)

const (
	hooks  = 100
	rounds = 11
	target = 150 * time.Millisecond
)

const program = `package main

import (
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/host"
)

func main() { host.Main(Hooks(new(event.Topics))) }
`

// A server is a process whose output is that of serve.
type server struct {
	cmd   *exec.Cmd
	lines *bufio.Scanner
}

func start(dir, name string, args ...string) *server {
	cmd := kit.Command(dir, name, args...)
	kit.Must(cmd.StdinPipe()) // serve ends with its input
	s := &server{cmd, bufio.NewScanner(kit.Must(cmd.StdoutPipe()))}
	kit.Check(cmd.Start())
	s.awaitStart()
	return s
}

func (s *server) awaitStart() {
	// A broken build would leave dev silent for ever.
	defer time.AfterFunc(5*time.Minute, func() { _ = s.cmd.Process.Kill() }).Stop()
	for s.lines.Scan() {
		if strings.Contains(s.lines.Text(), `"type":"gateway","action":"start"`) {
			return
		}
	}
	panic(fmt.Sprint(s.cmd.Args, " did not start"))
}

func (s *server) stop() {
	kit.Check(s.cmd.Process.Signal(syscall.SIGTERM))
	kit.Check(s.cmd.Wait())
}

// change makes a file one that no build has seen, by putting a new number after marker.
func change(file, marker string) {
	kit.Write(file, strings.Replace(string(kit.Must(os.ReadFile(file))), marker, fmt.Sprint(marker, time.Now().UnixNano(), " "), 1))
}

func main() {
	kit.Main(func(b *kit.Bench) {
		hookgen := b.Build(b.Checkout, "./cmd/hookgen")
		project := func() string {
			dir := b.Module()
			kit.Hooks(dir, hooks)
			kit.Write(filepath.Join(dir, "main.go"), program)
			kit.Write(filepath.Join(dir, "hooks/managed/h0/text.go"), "package h0\n\nvar Text = \"text \"\n")
			kit.Output(kit.Command(dir, hookgen))
			return dir
		}
		watched, direct := project(), project()
		serve := []string{"serve", "--state-dir", b.Dir}
		dev := start(watched, hookgen, append([]string{"dev", "--"}, serve...)...)
		defer dev.stop()
		plain := start(direct, b.Build(direct, "."), serve...)
		defer func() { plain.stop() }()

		for _, edit := range []struct{ what, file, marker string }{
			{"a Go file", "hooks/managed/h0/text.go", `"text `},
			{"a HOOK.md", "hooks/managed/h0/HOOK.md", `"Hook `},
		} {
			var ours, theirs []time.Duration
			// The difference is taken in each round, since a build's time varies by more than dev adds.
			added := kit.Medians(rounds, func() time.Duration {
				ours = append(ours, kit.Time(func() {
					change(filepath.Join(watched, edit.file), edit.marker)
					dev.awaitStart()
				}))
				time.Sleep(time.Second / 2) // dev now lists the program's packages, which must not slow the other
				change(filepath.Join(direct, edit.file), edit.marker)
				kit.Output(kit.Command(direct, hookgen))
				theirs = append(theirs, kit.Time(func() {
					binary := b.Build(direct, ".")
					plain.stop()
					plain = start(direct, binary, serve...)
				}))
				return ours[len(ours)-1] - theirs[len(theirs)-1]
			})[0]
			kit.Row(fmt.Sprintf("`dev` with %d hooks, from saving %s to the new start", hooks, edit.what), kit.Short(median(ours)),
				"`go build` and a restart: "+kit.Short(median(theirs)), fmt.Sprintf("%+d ms", added.Milliseconds()), "at most +150 ms", added <= target)
		}
	})
}

// median leaves out the round that warmed up.
func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples[1:]))[rounds/2]
}
