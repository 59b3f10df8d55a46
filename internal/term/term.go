// Package term makes text from hooks, configs and events safe to print. It imports x/term and the standard library.
package term

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Colours reports whether what is written to w may have colour.
func Colours(w io.Writer) bool {
	// The old Windows console sets neither variable, and would print the codes.
	name := os.Getenv("TERM")
	return Is(w) && os.Getenv("NO_COLOR") == "" && name != "dumb" && (name != "" || os.Getenv("WT_SESSION") != "")
}

// Clean spells out what a terminal would act on: control characters, line breaks too, and marks that reorder text.
// Its escapes are JSON's, so a line of JSON keeps its meaning.
func Clean(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Lines is Clean for text whose line breaks and tabs are meant.
func Lines(text string) string {
	var b strings.Builder
	for {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			return b.String() + Clean(text)
		}
		b.WriteString(Clean(text[:end]))
		b.WriteByte(text[end])
		text = text[end+1:]
	}
}
