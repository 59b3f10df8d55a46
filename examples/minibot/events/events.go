// Package events declares minibot's events: the standard ones, and one of its own.
package events

import (
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/event"
)

// Topics is the struct that hookgen.yaml names.
type Topics struct {
	event.Topics
	DiceRolled runtime.Topic[*Roll] `hook:"dice:rolled"`
}

// Roll is the payload of dice:rolled.
type Roll struct {
	runtime.Header
	Sides int `json:"sides"`
	Value int `json:"value"`
}
