// Package legacyconfig moves old config keys to their present places.
package legacyconfig

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hookgen/hookgen/runtime/event"
)

// moves are made in order, so of two old keys for one place the first wins.
var moves = [...]struct{ from, to string }{
	{"whatsapp", "channels.whatsapp"},
	{"telegram", "channels.telegram"},
	{"discord", "channels.discord"},
	{"slack", "channels.slack"},
	{"signal", "channels.signal"},
	{"imessage", "channels.imessage"},
	{"msteams", "channels.msteams"},
	{"gateway.token", "gateway.auth.token"},
	{"routing.bindings", "bindings"},
	{"routing.queue", "messages.queue"},
	{"routing.agentToAgent", "tools.agentToAgent"},
	{"routing.groupChat.historyLimit", "messages.groupChat.historyLimit"},
	{"routing.groupChat.mentionPatterns", "messages.groupChat.mentionPatterns"},
	{"tools.bash", "tools.exec"},
	{"agent.bash", "tools.exec"},
	{"agent.elevated", "tools.elevated"},
	{"agent.tools.allow", "tools.allow"},
	{"agent.tools.deny", "tools.deny"},
	{"agent.sandbox.tools", "tools.sandbox.tools"},
	{"agent.subagents.tools", "tools.subagents.tools"},
}

// Handle rewrites the config, and lists what it moved and what it had to keep.
func Handle(_ context.Context, e *event.LegacyConfig) error {
	m := migration{root: e.Config}
	for _, mv := range moves {
		if top, _, _ := strings.Cut(mv.from, "."); hasKey(m.root, top) {
			m.move(strings.Split(mv.from, "."), strings.Split(mv.to, "."))
		}
	}
	agent := object(m.root["agent"])
	for _, key := range slices.Sorted(maps.Keys(agent)) {
		m.moveRest(key, agent[key])
	}
	e.Changes = append(e.Changes, m.changes...)
	return nil
}

// moveRest moves one key of agent to agents.defaults, without what the table has another place for.
func (m *migration) moveRest(key string, value any) {
	from, to := path{"agent", key}, path{"agents", "defaults", key}
	var stay []string
	for _, mv := range moves {
		if mv.from == "agent."+key {
			return
		}
		if inner, ok := strings.CutPrefix(mv.from, "agent."+key+"."); ok {
			stay = append(stay, inner)
		}
	}
	_, isString := value.(string)
	switch {
	case key == include:
		m.keep(from, "the keys that it brings are in another file")
	case hasKey(object(value), include) && (stay != nil || key == "model"):
		m.keep(from, "where it goes depends on what its $include brings")
	case key == "model" && isString:
		m.move(from, append(to, "primary"))
	default:
		m.move(from, to, stay...)
	}
}
