package gmail

import (
	"slices"
	"time"

	"github.com/hookgen/hookgen/hooks/bundled/gmail/internal/google"
)

const (
	cursorVersion = 1
	// recentSize is how many messages the cursor remembers by id.
	recentSize = 500
	// lateness is how much older than its predecessor a message's date may be, and a catch-up still find it.
	lateness = time.Hour
)

// A cursor is how far a mailbox has been delivered. It is stored as JSON, so its fields are a format: see testdata/cursor-v1.json.
type cursor struct {
	Version int `json:"version"`
	// HistoryID is where history resumes. Without one the next sync is a catch-up.
	HistoryID google.HistoryID `json:"historyId,omitempty"`
	// Since is where a catch-up may begin: each later message that was dealt with is in Recent.
	Since  time.Time `json:"since"`
	Recent []dated   `json:"recent,omitempty"`
	// SetAside has the ids of messages that the cursor has passed and that are still owed.
	SetAside []string `json:"setAside,omitempty"`
}

type dated struct {
	ID   string        `json:"id"`
	Date google.Millis `json:"date"`
}

// knows reports whether a message was dealt with lately, or is set aside.
func (c *cursor) knows(id string) bool {
	return slices.ContainsFunc(c.Recent, func(d dated) bool { return d.ID == id }) || slices.Contains(c.SetAside, id)
}

// remember records that a message was dealt with.
func (c *cursor) remember(id string, date google.Millis) {
	c.Recent = append(c.Recent, dated{id, believable(date)})
	for len(c.Recent) > recentSize {
		c.Since, c.Recent = later(c.Since, c.Recent[0].Date.Time()), c.Recent[1:]
	}
}

// believable returns now for a date further ahead than clocks differ. Imported mail can have one, and a catch-up from then would find nothing.
func believable(date google.Millis) google.Millis {
	if time.Until(date.Time()) > time.Minute {
		return google.Millis(time.Now().UnixMilli())
	}
	return date
}

// newest returns the date of the newest message that was dealt with.
func (c *cursor) newest() time.Time {
	newest := c.Since
	for _, d := range c.Recent {
		newest = later(newest, d.Date.Time())
	}
	return newest
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
