// Command hookd is the stock host: this repository's hooks behind the operator's commands.
package main

import (
	"github.com/hookgen/hookgen"
	"github.com/hookgen/hookgen/runtime/event"
	"github.com/hookgen/hookgen/runtime/host"
	"github.com/hookgen/hookgen/runtime/script"
)

func main() { host.Main(hookgen.Hooks(new(event.Topics)), script.Option()) }
