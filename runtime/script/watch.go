package script

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/hookgen/hookgen/internal/watch"
	"github.com/hookgen/hookgen/runtime/script/internal/bundle"
)

// Watch calls reload whenever the scripts on disk differ from those that the runtime has, until ctx ends.
// reload should call the runtime's Reload, and report its own error. Watch needs a runtime that has started.
//
// If some files cannot be watched, as when the system's limit is reached, it tells warn, and goes on with the rest.
func (s *Source) Watch(ctx context.Context, reload func() error, warn func(error)) error {
	w, err := watch.New(watch.Set{})
	if err != nil {
		return err
	}
	defer w.Close() //nolint:errcheck // nothing was written

	var tried, warned string
	complain := func(err error) {
		if err != nil && err.Error() != warned {
			warned = err.Error()
			warn(err)
		}
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		last := s.last
		s.mu.Unlock()
		if last == nil {
			return errors.New("no runtime has loaded this source")
		}
		// The files are watched before they are read again, so no change falls between the two.
		complain(w.Set(last.watchSet()))
		s.mu.Lock()
		now, err := s.survey(s.last.at)
		have := s.last.fingerprint()
		s.mu.Unlock()
		complain(err)

		// A file that a script writes beside itself changes no fingerprint, so it causes no reload.
		if err == nil {
			if want := now.fingerprint(); want == have {
				tried = ""
				complain(w.Set(now.watchSet()))
			} else if want != tried {
				tried = want
				_ = reload() // it reports its own error; the next change tries again
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-s.loaded:
		case change := <-w.C:
			complain(change.Err)
		}
	}
	return nil
}

func (v *survey) watchSet() watch.Set {
	set := watch.Set{Files: v.files, Dirs: v.folders, Keep: matters}
	for _, r := range v.at.roots {
		set.Trees = append(set.Trees, r.dir)
	}
	return set
}

// matters leaves out logs and other data, which a busy script may write at every call.
func matters(path string, dir bool) bool {
	name := strings.ToLower(filepath.Base(path))
	if dir {
		return name[0] != '.' && name != "node_modules"
	}
	return bundle.IsScript(name) || strings.HasPrefix(name, "hook") && !strings.Contains(name, ".log") || name == "package.json" || filepath.Ext(name) == ".go"
}
