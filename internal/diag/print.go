package diag

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// A Format is a way to print findings. A pointer to one is a command-line flag.
type Format string

// The formats.
const (
	Text   Format = "text"
	JSON   Format = "json"
	GitHub Format = "github"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "text|json|github" }

// Set parses the flag.
func (f *Format) Set(s string) error {
	switch Format(s) {
	case Text, JSON, GitHub:
		*f = Format(s)
		return nil
	}
	return fmt.Errorf("want one of %s", f.Type())
}

var (
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Print writes the findings: text to stderr, and what a program reads to stdout.
func (l List) Print(stdout, stderr io.Writer, format Format) error {
	if format == JSON {
		return json.NewEncoder(stdout).Encode(map[string]List{"diagnostics": append(List{}, l...)})
	}
	var b strings.Builder
	w := stderr
	for _, d := range l {
		if format == GitHub {
			w = stdout
			fmt.Fprintf(&b, "::%s file=%s,line=%d,col=%d,title=%s::%s\n",
				d.Severity, githubProperty.Replace(d.Path), d.Line, d.Column, d.Code, githubData.Replace(d.Message))
		} else {
			fmt.Fprintln(&b, d)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
