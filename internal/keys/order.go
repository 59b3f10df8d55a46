package keys

import "cmp"

// A Place is all that decides when a subscriber runs.
type Place struct {
	Guard    bool
	Priority int
	Family   bool
	Origin   int
	Name     string // empty for a handler registered in code, so that those tie and keep their order
}

// Compare is the order rule.
func (a Place) Compare(b Place) int {
	return cmp.Or(
		compareBools(a.Guard, b.Guard),
		cmp.Compare(b.Priority, a.Priority),
		compareBools(b.Family, a.Family),
		cmp.Compare(a.Origin, b.Origin),
		cmp.Compare(a.Name, b.Name),
	)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// ByFamily reports whether any of a hook's events reaches a topic through its family.
func (t *Table) ByFamily(events []string, topic int) bool {
	for _, name := range events {
		for _, m := range t.Resolve(name) {
			if m.Topic == topic && m.Family {
				return true
			}
		}
	}
	return false
}
