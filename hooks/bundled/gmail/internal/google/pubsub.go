package google

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
)

// A Notification says that a mailbox has changed. It is zero if it was malformed.
type Notification struct {
	EmailAddress string
	HistoryID    HistoryID
}

// ParseNotification reads the body of a push, or one of the messages of a pull.
func ParseNotification(envelope []byte) (n Notification) {
	var e struct{ Message struct{ Data Data } }
	if json.Unmarshal(envelope, &e) != nil {
		return Notification{}
	}
	if data, err := e.Message.Data.Bytes(); err != nil || json.Unmarshal(data, &n) != nil {
		return Notification{}
	}
	return n
}

// Pull waits for notifications, hands each to use, and acknowledges them all. It returns how many there were.
func (c *Client) Pull(ctx context.Context, subscription string, use func(Notification)) (int, error) {
	url := c.url("pubsub.googleapis.com", "/v1/"+strings.ReplaceAll(subscription, "%", "%25"))
	answer, err := call[struct{ ReceivedMessages []json.RawMessage }](ctx, c.Once(), "subscriptions.pull", url+":pull", map[string]int{"maxMessages": 100})
	if e, ok := errors.AsType[*Error](err); ok && e.timeout {
		return 0, nil // a quiet subscription may hold the call for longer than we wait
	}
	if err != nil {
		return 0, err
	}
	var acks []string
	for _, received := range answer.ReceivedMessages {
		use(ParseNotification(received))
		var m struct{ AckID string }
		if json.Unmarshal(received, &m) == nil && m.AckID != "" {
			acks = append(acks, m.AckID)
		}
	}
	if len(acks) > 0 {
		_, err = call[struct{}](ctx, c, "subscriptions.acknowledge", url+":acknowledge", map[string][]string{"ackIds": acks})
	}
	return len(acks), err
}

// Verifier returns a check that an OIDC token is signed by Google, has not expired, and was made for this audience and verified email.
func (c *Client) Verifier(audience, email string) func(ctx context.Context, token string) bool {
	keys := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), c.http), c.url("www.googleapis.com", "/oauth2/v3/certs"))
	verifier := oidc.NewVerifier("https://accounts.google.com", keys, &oidc.Config{ClientID: audience})
	return func(ctx context.Context, raw string) bool {
		var claims struct {
			Email    string `json:"email"`
			Verified bool   `json:"email_verified"`
		}
		token, err := verifier.Verify(ctx, raw)
		return err == nil && token.Claims(&claims) == nil && claims.Verified && strings.EqualFold(claims.Email, email)
	}
}
