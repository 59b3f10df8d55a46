package gmail

import (
	"mime"
	"regexp"
	"strings"
	"sync"

	"github.com/hookgen/hookgen/hooks/bundled/gmail/internal/google"
)

// headerText decodes a header's encoded words, and makes one line of it: a word can smuggle in a line break.
func headerText(value string) string {
	lines := strings.FieldsFunc(strings.ToValidUTF8(decodeWords(value), "\uFFFD"), func(r rune) bool { return r == '\r' || r == '\n' })
	for i, line := range lines {
		lines[i] = strings.Trim(line, " \t")
	}
	return strings.Join(lines, " ")
}

// encodedWord captures the charset without its language, the encoding and the text.
var encodedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`=\?([^?*\s]+)[^?\s]*\?([bBqQ])\?([^?]*)\?=`) })

// decodeWords also reads what mailers send and mime.WordDecoder does not: unpadded base64, and a character split between two words.
func decodeWords(value string) string {
	var out strings.Builder
	var run []byte // of adjacent words in one charset
	name, end := "", 0
	flush := func() {
		text, _ := charset(name).NewDecoder().Bytes(run) // decoders replace what they cannot read
		out.Write(text)
		run = nil
	}
	for _, at := range encodedWord().FindAllStringSubmatchIndex(value, -1) {
		data, err := wordBytes(value[at[4]:at[5]], value[at[6]:at[7]])
		if err != nil {
			continue
		}
		gap, next := value[end:at[0]], value[at[2]:at[3]]
		if end > 0 && strings.TrimSpace(gap) == "" {
			gap = ""
		}
		if gap != "" || !strings.EqualFold(next, name) {
			flush()
		}
		out.WriteString(gap)
		run, name, end = append(run, data...), next, at[1]
	}
	flush()
	return out.String() + value[end:]
}

func wordBytes(encoding, text string) ([]byte, error) {
	if strings.EqualFold(encoding, "b") {
		return google.Data(text).Bytes()
	}
	raw, err := new(mime.WordDecoder).Decode("=?utf-8?q?" + text + "?=") // as UTF-8 the bytes are left alone
	return []byte(raw), err
}

// charsetIn reads a Content-Type's parameters one by one, since a bad one makes package mime drop them all.
func charsetIn(contentType string) string {
	for param := range strings.SplitSeq(contentType, ";") {
		if _, params, _ := mime.ParseMediaType("text/plain;" + param); params["charset"] != "" {
			return params["charset"]
		}
	}
	return ""
}
