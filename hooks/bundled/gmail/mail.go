package gmail

import (
	"bytes"
	"html"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookgen/hookgen/hooks/bundled/gmail/internal/google"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// partBytes is how much of a part is read, besides twice maxBytes: markup and wide charsets make it longer than its text.
const partBytes = 1 << 20

// describe returns a message's event, without the body.
func describe(account, id string, m *google.Message) event.Mail {
	return event.Mail{
		Header:  runtime.Header{SessionKey: "hook:gmail:" + id}, // as Moltbot's gmail preset names it
		Account: account, MessageID: id, ThreadID: m.ThreadID, Labels: m.LabelIDs, Snippet: html.UnescapeString(m.Snippet),
		From: headerText(m.Payload.Header("From")), To: headerText(m.Payload.Header("To")),
		Subject: headerText(m.Payload.Header("Subject")), Date: headerText(m.Payload.Header("Date")),
	}
}

// charset returns the encoding of that name. Mail that names none that we know is most often Windows-1252.
func charset(name string) encoding.Encoding {
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		return e
	}
	return charmap.Windows1252
}

// bodyText returns at most limit bytes of what a mail reader would show as the message's text.
func bodyText(p *google.Part, content func(google.Body) ([]byte, error), limit int) (string, error) {
	mediaType := strings.ToLower(p.MimeType)
	switch disposition, _, _ := strings.Cut(p.Header("Content-Disposition"), ";"); {
	case p.Filename != "", strings.EqualFold(strings.TrimSpace(disposition), "attachment"):
		return "", nil
	case mediaType == "multipart/alternative":
		return alternative(p.Parts, content, limit)
	case len(p.Parts) > 0:
		return sequence(p.Parts, content, limit)
	case mediaType != "text/plain" && mediaType != "text/html" && mediaType != "":
		return "", nil
	}
	data, err := content(p.Body)
	if err != nil {
		return "", err
	}
	text := toUTF8(data, charsetIn(p.Header("Content-Type")))
	if mediaType == "text/html" {
		text = htmlText(text)
	}
	return cut(strings.ReplaceAll(text, "\r\n", "\n"), limit), nil
}

// alternative returns the first version that has text, taking plain text before the others.
func alternative(parts []google.Part, content func(google.Body) ([]byte, error), limit int) (string, error) {
	for _, plain := range []bool{true, false} {
		for i := range parts {
			if strings.EqualFold(parts[i].MimeType, "text/plain") != plain {
				continue
			}
			if text, err := bodyText(&parts[i], content, limit); err != nil || strings.TrimSpace(text) != "" {
				return text, err
			}
		}
	}
	return "", nil
}

// sequence joins the parts' texts: some mailers split the text round each picture.
func sequence(parts []google.Part, content func(google.Body) ([]byte, error), limit int) (string, error) {
	var texts []string
	for i, size := 0, 0; i < len(parts) && size <= limit; i++ {
		// With a character to spare, a text that was cut fills the limit, and nothing follows it.
		text, err := bodyText(&parts[i], content, limit+utf8.UTFMax)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(text) != "" {
			texts, size = append(texts, text), size+len(text)+1
		}
	}
	return cut(strings.Join(texts, "\n"), limit), nil
}

// toUTF8 decodes a part. Gmail converts most parts to UTF-8 yet leaves their charset header as it was, so the header
// counts only for data that is not UTF-8, or has the escapes of ISO-2022 or the zeros of UTF-16.
func toUTF8(data []byte, name string) string {
	from, name := charset(name), strings.ToLower(name)
	unconverted := strings.Contains(name, "2022") && bytes.IndexByte(data, 0x1b) >= 0 || strings.Contains(name, "utf-16") && bytes.IndexByte(data, 0) >= 0
	// The end of a long part may have been clipped in the middle of a character.
	sample := data
	if len(data) > partBytes {
		sample = bytes.TrimRight(data, "\uFFFD") // which matches any invalid byte
	}
	if utf8.Valid(sample) && !unconverted {
		from = unicode.UTF8
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(from.NewDecoder()), data) // decoders replace what they cannot read
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// cut returns the whole characters in the first limit bytes of text.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(strings.Clone(text[:limit]), "")
}
