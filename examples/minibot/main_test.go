package main

import (
	"context"
	"log"
	"os"
	"strings"
)

func Example() {
	if err := run(context.Background(), strings.NewReader("/new\n/roll 1\nhello\nmy password is swordfish\n"), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// bot: A fresh start for you.
	// bot: You rolled 1.
	// bot: That is the best a d1 can do!
	// bot: hello
	// bot: (withheld by no-secrets: it mentions a password)
}
