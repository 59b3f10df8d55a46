package gmail

import (
	"html"
	"strings"
	"unicode"
)

// htmlText returns the words of an HTML mail, with a line for each block. It is for reading, and no sanitizer.
// x/net/html would do this too, but it builds its tables at every start of the host.
func htmlText(page string) string {
	var out strings.Builder
	gap := "" // what is owed before the next word
	for page != "" {
		end := tagStart(page)
		for _, r := range html.UnescapeString(page[:end]) {
			if unicode.IsSpace(r) {
				gap = wider(gap, " ")
				continue
			}
			if out.Len() > 0 {
				out.WriteString(gap)
			}
			out.WriteRune(r)
			gap = ""
		}
		name, rest := cutTag(page[end:])
		empty := strings.HasSuffix(page[:len(page)-len(rest)], "/>") // as XHTML's <title/>, which nothing closes
		switch page = rest; name {
		case "script", "style", "title":
			if !empty {
				page = page[closingTag(page, name):]
			}
		default:
			gap = wider(gap, gapAt(strings.TrimPrefix(name, "/")))
		}
	}
	return out.String()
}

func gapAt(tag string) string {
	switch tag {
	case "br", "p", "div", "tr", "li", "dt", "dd", "hr", "pre", "table", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6":
		return "\n"
	case "td", "th":
		return " "
	}
	return ""
}

func wider(a, b string) string {
	if a == "\n" || b == "" {
		return a
	}
	return b
}

// tagStart returns where the next tag or comment begins, or the end. A "<" before anything else is text.
func tagStart(page string) int {
	for i := 0; i+1 < len(page); i++ {
		if next := page[i+1]; page[i] == '<' && (next == '/' || next == '!' || next == '?' || 'a' <= next|0x20 && next|0x20 <= 'z') {
			return i
		}
	}
	return len(page)
}

// cutTag takes the tag or comment off the front of page.
func cutTag(page string) (name, rest string) {
	if strings.HasPrefix(page, "<!--") {
		_, rest, _ = strings.Cut(page[2:], "-->")
		return "", rest
	}
	var quote, last byte
	for i := range len(page) {
		switch c := page[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '>':
			return strings.ToLower(page[1 : 2+strings.IndexAny(page[2:], " \t\r\n/>")]), page[i+1:]
		case last == '=' && (c == '"' || c == '\''):
			quote, last = c, 0
		case c > ' ':
			last = c
		}
	}
	return "", ""
}

// closingTag returns where </name begins, or the end.
func closingTag(page, name string) int {
	for i := 0; i+2+len(name) <= len(page); i++ {
		if page[i] == '<' && page[i+1] == '/' && strings.EqualFold(page[i+2:i+2+len(name)], name) {
			return i
		}
	}
	return len(page)
}
