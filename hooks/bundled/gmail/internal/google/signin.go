package google

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"golang.org/x/oauth2"
)

func (s *session) authorize(req *http.Request) *Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.token.Valid() {
		if e := s.refresh(req.Context()); e != nil {
			s.token = nil
			return e
		}
	}
	s.sign(req)
	return nil
}

func (s *session) sign(req *http.Request) {
	s.token.SetAuthHeader(req)
	if s.quota != "" {
		req.Header.Set("X-Goog-User-Project", s.quota)
	}
}

// refresh reads the file each time, so that a new sign-in needs no restart.
func (s *session) refresh(ctx context.Context) *Error {
	file, err := ReadCredentials(s.credentials)
	if err != nil {
		return &Error{Kind: SignedOut, Cause: "the credentials file " + err.Error(), Remedy: signIn}
	}
	config := oauth2.Config{ClientID: file.ClientID, ClientSecret: file.ClientSecret, Endpoint: oauth2.Endpoint{
		TokenURL: cmp.Or(file.TokenURI, s.url("oauth2.googleapis.com", "/token")), AuthStyle: oauth2.AuthStyleInParams,
	}}
	source := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, s.http), &oauth2.Token{RefreshToken: file.RefreshToken})
	if s.token, err = source.Token(); err != nil {
		return tokenError(err)
	}
	s.quota = file.QuotaProject
	return s.checkMailbox(ctx)
}

// checkMailbox refuses a token for another mailbox, whose mail would be delivered and whose history ids would ruin the cursor.
func (s *session) checkMailbox(ctx context.Context) *Error {
	req, err := newRequest(ctx, s.gmail("profile", nil), nil)
	if err != nil {
		return &Error{Kind: SignedOut, Cause: "its URL is not valid"}
	}
	s.sign(req)
	var profile struct{ EmailAddress string }
	switch e := s.do(req, &profile); {
	case e != nil:
		if e.Kind == NotFound || e.Kind == Refused {
			e.Kind = SignedOut // or the caller would blame what it asked for
		}
		return e
	case !strings.EqualFold(profile.EmailAddress, s.account):
		return &Error{Kind: SignedOut, Cause: "the credentials are for another mailbox than hooks.gmail.account",
			Remedy: "sign in as that account, or set it to the mailbox's primary address"}
	}
	return nil
}

// signOut drops the access token, so that the next call reads the credentials again. It reports whether there was one.
func (s *session) signOut() (had bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	had, s.token = s.token != nil, nil
	return had
}
