package toolpolicy

import (
	"math"
	"path"
	"slices"
	"strings"
)

// A glob is the literal pieces of a pattern, between its stars.
type glob []string

func newGlob(pattern string) glob { return strings.Split(pattern, "*") }

// match never backtracks: the earliest place for each piece leaves the most room for the rest.
func (g glob) match(text string) bool {
	if len(g) == 1 {
		return text == g[0]
	}
	text, ok := strings.CutPrefix(text, g[0])
	if ok {
		text, ok = strings.CutSuffix(text, g[len(g)-1])
	}
	for i := 1; ok && i < len(g)-1; i++ {
		_, text, ok = strings.Cut(text, g[i])
	}
	return ok
}

// A condition is one parameter of a rule. Doubt goes against the call: an allow matches narrowly, and a deny widely.
type condition struct {
	name     string
	allow    bool
	patterns []pattern
}

type pattern struct {
	glob
	most hazards // what a match may hold: the pattern's own, unless it has **
}

func newPattern(text string) pattern {
	most := countHazards(text)
	if strings.Contains(text, "**") {
		most.operators = math.MaxInt
		if !strings.ContainsAny(text, `/\`) { // /srv/work/** is how people write a folder, so it must not lead out of it
			most.parents = math.MaxInt
		}
	}
	return pattern{newGlob(text), most}
}

func newCondition(name string, patterns Patterns, action Action) condition {
	c := condition{name: name, allow: action == Allow}
	for _, p := range patterns {
		if !c.allow {
			p = fold(p)
		}
		c.patterns = append(c.patterns, newPattern(p))
	}
	return c
}

func (c condition) holds(p *param) bool {
	if !c.allow {
		readings := p.readings()
		return slices.ContainsFunc(c.patterns, func(pat pattern) bool { return slices.ContainsFunc(readings, pat.match) })
	}
	if p.irregular || len(p.texts) == 0 {
		return false
	}
	for i, text := range p.texts {
		// A match holds all the pattern's own hazards, so any more of them are under a star.
		if !slices.ContainsFunc(c.patterns, func(pat pattern) bool { return pat.match(text) && p.hazards(i).within(pat.most) }) {
			return false
		}
	}
	return true
}

// isOperator is true of what ends a shell command, or starts another within it.
func isOperator(r rune) bool {
	switch r {
	case '\n', '\r', 0, ';', '&', '|', '<', '>', '(', ')', '`':
		return true
	}
	return false
}

// hazards counts the ways in which a text may reach beyond what it starts with.
type hazards struct {
	operators int // and variables
	parents   int // ".." in a path
}

func (h hazards) within(most hazards) bool {
	return h.operators <= most.operators && h.parents <= most.parents
}

func countHazards(text string) (n hazards) {
	for _, r := range text {
		if isOperator(r) || r == '$' {
			n.operators++
		}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`/\"'=:{,}`, r) }) {
		if word == ".." {
			n.parents++
		}
	}
	return n
}

// fold takes away differences of letter case, spacing and the direction of slashes.
func fold(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(text), " ")), `\`, "/")
}

// appendReadings adds what a deny is matched against: text as a whole, as a path, and as each command or line in it.
func appendReadings(readings []string, text string) []string {
	whole := fold(text)
	readings = append(readings, whole)
	if clean := path.Clean(whole); clean != whole && whole != "" {
		readings = append(readings, clean)
	}
	for part := range strings.FieldsFuncSeq(text, isOperator) {
		if len(part) < len(text) {
			readings = append(readings, fold(part))
		}
	}
	return readings
}
