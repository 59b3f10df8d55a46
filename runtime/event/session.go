package event

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
)

// A SessionEntry identifies a stored session.
type SessionEntry struct {
	SessionID   string
	SessionFile string // its transcript, as JSON lines
	// Extra holds the other keys of the entry, which differ from host to host.
	Extra map[string]json.RawMessage
}

// MarshalJSON writes sessionId and sessionFile beside the keys of Extra.
func (s SessionEntry) MarshalJSON() ([]byte, error) {
	return joinObject(s.Extra, map[string]string{"sessionId": s.SessionID, "sessionFile": s.SessionFile})
}

// UnmarshalJSON keeps unknown keys in Extra.
func (s *SessionEntry) UnmarshalJSON(data []byte) (err error) {
	s.Extra, err = splitObject(data, map[string]*string{"sessionId": &s.SessionID, "sessionFile": &s.SessionFile})
	return err
}

// A Turn is one message of a transcript.
type Turn struct {
	Role    string // "user", "assistant" or another
	Content string // its text
	// Extra holds the other keys of the message and, if it came as a list of parts, its content.
	Extra map[string]json.RawMessage
}

// MarshalJSON writes the content as the parts that it came in, unless Content has been changed.
func (t Turn) MarshalJSON() ([]byte, error) {
	known := map[string]string{"role": t.Role, "content": t.Content}
	if parts, ok := t.Extra["content"]; ok {
		if text, err := textOf(parts); err == nil && text == t.Content {
			delete(known, "content")
		}
	}
	return joinObject(t.Extra, known)
}

// UnmarshalJSON takes content as a string, or as a list of parts of which those of type "text" count.
func (t *Turn) UnmarshalJSON(data []byte) (err error) {
	if t.Extra, err = splitObject(data, map[string]*string{"role": &t.Role}); err != nil || t.Extra["content"] == nil {
		return err
	}
	if json.Unmarshal(t.Extra["content"], &t.Content) != nil {
		t.Content, err = textOf(t.Extra["content"])
		return err
	}
	if delete(t.Extra, "content"); len(t.Extra) == 0 {
		t.Extra = nil
	}
	return nil
}

func textOf(list json.RawMessage) (string, error) {
	var parts []struct{ Type, Text string }
	if json.Unmarshal(list, &parts) != nil {
		return "", errors.New("content must be a string or a list of {type, text}")
	}
	var texts []string
	for _, p := range parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n"), nil
}

func splitObject(data []byte, known map[string]*string) (rest map[string]json.RawMessage, err error) {
	if json.Unmarshal(data, &rest) != nil {
		return nil, errors.New("want an object")
	}
	for key, into := range known {
		if raw, ok := rest[key]; ok && json.Unmarshal(raw, into) != nil {
			return nil, errors.New(key + " must be a string")
		}
		delete(rest, key)
	}
	if len(rest) == 0 {
		return nil, nil
	}
	return rest, nil
}

func joinObject(rest map[string]json.RawMessage, known map[string]string) ([]byte, error) {
	object := make(map[string]json.RawMessage, len(rest)+len(known))
	maps.Copy(object, rest)
	for key, value := range known {
		if value != "" || key == "content" {
			object[key], _ = json.Marshal(value) // a string cannot fail
		}
	}
	return json.Marshal(object)
}
