package gmail

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/hookgen/hookgen/runtime/hookio"
)

var errLocked = problem{"another process is watching this account from the same state folder", "stop one of them; this one takes over when the other ends"}

// A store is the file of one account's cursor. History ids run through a whole mailbox, so one cursor serves whichever label is set.
type store struct {
	name string // within the state folder; a hash, so that status can show it
	path string
	held *flock.Flock
}

func newStore(stateDir, account string) *store {
	sum := sha256.Sum256([]byte(strings.ToLower(account)))
	name := fmt.Sprintf("gmail/%x.json", sum[:8])
	path := filepath.Join(stateDir, name)
	return &store{name: name, path: path, held: flock.New(strings.TrimSuffix(path, ".json") + ".lock")}
}

// lock makes this process the cursor's only user, until unlock or its death.
func (s *store) lock() error {
	dir := filepath.Dir(s.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s.fileProblem("written", err)
	}
	switch got, err := s.held.TryLock(); {
	case err != nil:
		return s.fileProblem("locked", err)
	case !got:
		return errLocked
	}
	// A kill during a save leaves its temporary file. Failing to tidy that up does no harm.
	left, _ := fs.Glob(os.DirFS(dir), "."+filepath.Base(s.path)+".*.tmp")
	for _, name := range left {
		_ = os.Remove(filepath.Join(dir, name))
	}
	return nil
}

func (s *store) unlock() { _ = s.held.Unlock() } // it ends with the process in any case

// load returns nil before the first start. It refuses a file that it cannot trust, since starting afresh would skip mail.
func (s *store) load() (*cursor, error) {
	// The remedy below has people edit it. The limit has room for millions of messages set aside.
	text, err := hookio.ReadText(os.OpenFile, s.path, 256<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, s.fileProblem("read", err)
	}
	data := []byte(text)
	var head struct{ Version int }
	if json.Unmarshal(data, &head) == nil && head.Version > cursorVersion {
		return nil, problem{fmt.Sprintf("%s has format version %d, and this release reads version %d", s, head.Version, cursorVersion), "run the release that wrote it"}
	}
	var c cursor
	if json.Unmarshal(data, &c) != nil || c.Version != cursorVersion || c.Since.IsZero() {
		return nil, problem{s.String() + " is damaged",
			`restore it, or write {"version":1,"since":"YYYY-MM-DDThh:mm:ssZ"} in it to deliver all mail from that time on`}
	}
	return &c, nil
}

func (s *store) save(c *cursor) error {
	data, err := json.Marshal(c)
	if err == nil {
		err = hookio.Save(s.path, append(data, '\n'))
	}
	if err != nil {
		return s.fileProblem("written", err)
	}
	return nil
}

func (s *store) String() string { return "the cursor " + s.name + " in the state folder" }

func (s *store) fileProblem(verb string, err error) error {
	return problem{fmt.Sprintf("%s cannot be %s: %s", s, verb, hookio.Cause(err)), "check the folder's permissions and free space; mail waits until then"}
}
