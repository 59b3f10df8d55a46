package gen

import (
	"bytes"
	"strconv"
	"strings"
	"sync"

	"github.com/dave/jennifer/jen"
)

// A form is one hook's entry, built with blanks in place of its names and strings. How gofmt lays an entry out does not
// depend on those, and most hooks have the same form. So gofmt, which would be most of a large run, sees each form once.
type form struct{ words []string }

// blank is a letter to Go, so that a number between two of them is an identifier.
const blank = "ǂ"

// word returns text, which is one operand, or a blank for it.
func (p printer) word(text string) *jen.Statement {
	if p.form == nil {
		return jen.Id(text)
	}
	p.form.words = append(p.form.words, text)
	return jen.Id(blank + strconv.Itoa(len(p.form.words)-1) + blank)
}

// fill appends entry to out as an element of a list. layouts holds the formatted forms, split at their blanks.
func (f *form) fill(out []byte, layouts *sync.Map, indent string, entry *jen.Statement) ([]byte, error) {
	var key strings.Builder
	file := jen.NewFile("p")
	file.NoFormat = true
	file.Add(entry)
	if err := file.Render(&key); err != nil {
		return nil, err
	}
	layout, ok := layouts.Load(key.String())
	if !ok {
		const typ = "T"
		text, err := formatted(jen.Id(typ).Add(entry))
		if err != nil {
			return nil, err
		}
		text = bytes.ReplaceAll(text[len(typ):], []byte("\n"), []byte("\n"+indent)) // one run has one indent
		layout = strings.Split(indent+string(text)+",\n", blank)
		layouts.Store(key.String(), layout)
	}
	for i, part := range layout.([]string) {
		if i%2 == 1 {
			n, err := strconv.Atoi(part)
			if err != nil {
				return nil, err
			}
			part = f.words[n]
		}
		out = append(out, part...)
	}
	return out, nil
}
