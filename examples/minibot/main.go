// Command minibot is a terminal bot that shows how a host embeds hookgen.
// Type /new, /roll, /roll 20, or any text to have it echoed.
package main

//go:generate go tool hookgen

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"github.com/hookgen/hookgen/examples/minibot/events"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

func main() {
	if err := run(context.Background(), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	var topics events.Topics
	rt, err := runtime.Start(ctx, Hooks(&topics), runtime.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()

	lines := bufio.NewScanner(in)
	for lines.Scan() {
		for _, reply := range answer(ctx, &topics, lines.Text()) {
			if _, err := fmt.Fprintln(out, "bot:", reply); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

func answer(ctx context.Context, topics *events.Topics, line string) []string {
	switch word, rest, _ := strings.Cut(line, " "); {
	case word == "/roll":
		roll := &events.Roll{Sides: 6}
		if sides, err := strconv.Atoi(rest); err == nil && sides > 0 {
			roll.Sides = sides
		}
		roll.Value = 1 + rand.IntN(roll.Sides)
		roll.Reply(fmt.Sprint("You rolled ", roll.Value, "."))
		topics.DiceRolled.Emit(ctx, roll)
		return roll.Messages
	case strings.HasPrefix(word, "/"):
		command := &event.Command{SenderID: "you", CommandSource: "terminal"}
		topics.EmitCommand(ctx, word[1:], command)
		return command.Messages
	}
	echo := &event.Message{Content: line}
	if out := topics.MessageSending.Emit(ctx, echo); out.Denied {
		return []string{"(withheld by " + out.Hook + ": " + out.Reason + ")"}
	}
	return []string{echo.Content} // as the hooks left it
}
