// Command bundled times each bundled hook through hookd, on an input of the usual size and on one ten times that,
// and measures the memory that a 1 GB transcript takes.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookgen/hookgen/bench/internal/kit"
)

func main() {
	kit.Main(func(b *kit.Bench) {
		hookd := b.Build(b.Checkout, "./cmd/hookd")
		hugeTranscript(b, hookd)
		for _, w := range workloads() {
			usual, large := serve(b, hookd, w, w.usual), serve(b, hookd, w, 10*w.usual)
			times := kit.Medians(31, usual.event, large.event)
			usual.stop()
			large.stop()
			kit.Growth(fmt.Sprintf("%s, one event: "+w.size, w.hook, 10*w.usual), times[1], times[0], 12)
		}
		times := kit.Medians(31, legacyStart(b, hookd, 1000), legacyStart(b, hookd, 100))
		kit.Growth("legacy-config, one start of `hookd`: 1000 old keys", times[0], times[1], 12)
	})
}

// legacyStart times a whole command, since that hook runs when the config is loaded.
func legacyStart(b *kit.Bench, hookd string, keys int) func() time.Duration {
	state, agent := kit.Must(os.MkdirTemp(b.Dir, "state")), object{"workspace": "old"}
	for i := range keys - 1 {
		agent[fmt.Sprint("key", i)] = i
	}
	kit.Write(filepath.Join(state, "old", "BOOT.md"), "found by the old key")
	writeConfig(state, "boot-md", input{rest: object{"agent": agent}})
	return func() time.Duration {
		return kit.Time(func() {
			if out := kit.Output(kit.Command(state, hookd, "trigger", "gateway:start", "--state-dir", state)); !strings.Contains(out, "found by the old key") {
				panic(out)
			}
		})
	}
}

// A host is a running hookd serve, with one workload's files.
type host struct {
	event func() time.Duration // from the line sent to its result
	stop  func()
}

func serve(b *kit.Bench, hookd string, w workload, size int) host {
	state := kit.Must(os.MkdirTemp(b.Dir, "state"))
	in := w.prepare(state, size)
	writeConfig(state, w.hook, in)
	cmd := kit.Command(state, hookd, "serve", "--state-dir", state)
	stdin, stdout := kit.Must(cmd.StdinPipe()), bufio.NewReader(kit.Must(cmd.StdoutPipe()))
	kit.Check(cmd.Start())
	kind, action, _ := strings.Cut(w.key, ":")
	line := append(kit.Must(json.Marshal(object{"id": "bench", "type": kind, "action": action, "sessionKey": sessionKey, "context": in.context})), '\n')
	return host{
		event: func() time.Duration {
			var result string
			took := kit.Time(func() {
				kit.Must(stdin.Write(line))
				for !strings.Contains(result, `"id":"bench"`) { // serve prints its own lifecycle too
					result = kit.Must(stdout.ReadString('\n'))
				}
			})
			if !strings.Contains(result, `"errors":[]`) || !strings.Contains(result+in.written(state), in.want) {
				panic(fmt.Sprintf("%s did not do its work: %.500s", w.hook, result))
			}
			return took
		},
		stop: func() {
			kit.Check(stdin.Close())
			kit.Must(io.Copy(io.Discard, stdout))
			kit.Check(cmd.Wait())
		},
	}
}

func writeConfig(state, hook string, in input) {
	entry := object{"enabled": true}
	maps.Copy(entry, in.settings)
	config := object{"hooks": object{"internal": object{"entries": object{hook: entry}}}}
	maps.Copy(config, in.rest)
	kit.Write(filepath.Join(state, "moltbot.json"), string(kit.Must(json.Marshal(config))))
}

// hugeTranscript puts the conversation first, so that all of the file must be read. Half of the rest is one line.
// It runs before this process has grown, since a child's peak starts from its parent's.
func hugeTranscript(b *kit.Bench, hookd string) {
	state := kit.Must(os.MkdirTemp(b.Dir, "state"))
	defer func() { kit.Check(os.RemoveAll(state)) }()
	f := kit.Must(os.Create(filepath.Join(state, "s.jsonl")))
	kit.Must(f.WriteString(message("user", "hello")))
	before, after, _ := strings.Cut(message("toolResult", "IMAGE"), "IMAGE")
	repeat := func(text string, size int) {
		for range size / len(text) {
			kit.Must(f.WriteString(text))
		}
	}
	kit.Must(f.WriteString(before))
	repeat(strings.Repeat("A", 1<<16), 1<<29)
	kit.Must(f.WriteString(after))
	repeat(strings.Repeat(toolResult(), 16), 1<<29)
	kit.Check(f.Close())

	in := input{file: "workspace/memory/*"}
	writeConfig(state, "session-memory", in)
	cmd := kit.Command(state, hookd, "trigger", "command:new", "--state-dir", state, "--context", `{"sessionEntry":{"sessionFile":"s.jsonl"}}`)
	took := kit.Time(func() { kit.Output(cmd) })
	if !strings.Contains(in.written(state), "user: hello") {
		panic("session-memory saved no note")
	}
	peak := kit.PeakMB(cmd)
	kit.Row("session-memory: peak memory to read all of a 1 GB transcript", fmt.Sprintf("%.0f MB, in %s", peak, kit.Short(took)), "", "", "under 50 MB", peak < 50)
}
