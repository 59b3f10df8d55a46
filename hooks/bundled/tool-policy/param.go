package toolpolicy

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

const maxDepth = 100

// A call looks each parameter up once, however many rules name it.
type call struct {
	params map[string]any
	found  map[string]*param
	err    error
}

// A param is all that a call has under one name.
type param struct {
	texts []string // its strings, numbers and booleans
	more  []string // what only a deny looks at: its objects' keys, and its lists as command lines
	// irregular is set if some of it is missing, null, an object or named in another case, which no allow matches.
	irregular bool

	folded []string
	counts []hazards
}

func (c *call) param(name string) *param {
	p := c.found[name]
	if p == nil {
		if c.found == nil {
			c.found = map[string]*param{}
		}
		p = new(param)
		c.found[name] = p
		c.gather(p, c.params, name, 0)
	}
	return p
}

// gather adds to p what value has under the dotted name, or all of value if name is empty.
func (c *call) gather(p *param, value any, name string, depth int) {
	if depth > maxDepth {
		c.err = errors.New("the call's parameters are nested over 100 deep")
	}
	if c.err != nil {
		return
	}
	switch v := value.(type) {
	case nil:
		p.irregular = true
	case string, bool, float64, json.Number:
		if text, _ := scalarText(v); name == "" {
			p.texts = append(p.texts, text)
		} else {
			p.irregular = true
		}
	case []any:
		before := len(p.texts)
		for _, elem := range v {
			c.gather(p, elem, name, depth+1)
		}
		if name == "" && len(v) > 1 && !slices.ContainsFunc(v, isContainer) {
			p.more = append(p.more, strings.Join(p.texts[before:], " "))
		}
	case map[string]any:
		exact := false
		for key, elem := range v {
			if name == "" {
				p.more = append(p.more, key)
				c.gather(p, elem, "", depth+1)
			} else if rest, ok, same := cutKey(name, key); ok {
				exact = exact || same
				c.gather(p, elem, rest, depth+1)
			}
		}
		p.irregular = p.irregular || !exact
	default: // a Go host's own types are judged as they would be on the wire
		data, err := json.Marshal(v)
		if err == nil {
			value, err = decodeValue(data)
		}
		if err != nil {
			c.err = errors.New("a parameter of the call is not JSON data")
		}
		c.gather(p, value, name, depth+1)
	}
}

func isContainer(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// cutKey takes key, or a star for any key, off the front of a dotted name. It ignores case, as some tools do.
func cutKey(name, key string) (rest string, ok, sameCase bool) {
	if first, rest, _ := strings.Cut(name, "."); first == "*" {
		return rest, true, true
	}
	for i := range len(name) + 1 { // a key may hold dots itself
		if (i == len(name) || name[i] == '.') && strings.EqualFold(name[:i], key) {
			return strings.TrimPrefix(name[i:], "."), true, name[:i] == key
		}
	}
	return "", false, false
}

func (p *param) readings() []string {
	if p.folded == nil {
		for _, text := range slices.Concat(p.texts, p.more) {
			p.folded = appendReadings(p.folded, text)
		}
	}
	return p.folded
}

func (p *param) hazards(i int) hazards {
	for len(p.counts) <= i {
		p.counts = append(p.counts, countHazards(p.texts[len(p.counts)]))
	}
	return p.counts[i]
}

// decodeValue keeps the digits of large whole numbers.
func decodeValue(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// scalarText spells each number one way, so that 22.0 and 2.2e1 are 22.
func scalarText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case bool:
		return strconv.FormatBool(v), true
	case float64:
		if v == 0 {
			v = 0 // not -0
		}
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case json.Number:
		if f, err := v.Float64(); err == nil && (f == 0 || strings.ContainsAny(v.String(), ".eE")) {
			return scalarText(f)
		}
		return v.String(), true
	}
	return "", false
}
