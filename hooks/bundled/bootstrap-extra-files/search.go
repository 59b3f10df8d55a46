package bootstrapextrafiles

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/hookio"
)

// A search matches one glob. It is also the file system that doublestar walks, to report what that would pass over.
type search struct {
	glob
	ctx     context.Context
	env     runtime.Env
	root    *os.Root
	skipped int
	listed  string
	listing []fs.DirEntry
}

// each calls found with the name of each match in the workspace, whose absolute path is dir.
func (s *search) each(dir string, found func(name string)) {
	pattern := path.Clean(filepath.ToSlash(s.pattern))
	pattern = strings.TrimPrefix(pattern, filepath.ToSlash(dir)+"/")
	if !fs.ValidPath(pattern) || filepath.IsAbs(pattern) {
		hookio.Warn(s.env, "skipped %s: it leads out of the workspace", s.place)
		return
	}
	options := []doublestar.GlobOption{doublestar.WithFilesOnly(), doublestar.WithNoHidden()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // links can form a loop
	}
	matched := false
	err := doublestar.GlobWalk(s, pattern, func(name string, _ fs.DirEntry) error {
		matched = true
		found(name)
		return s.ctx.Err()
	}, options...)
	switch {
	case err != nil:
		hookio.Warn(s.env, "skipped %s: %v", s.place, err)
	case s.skipped > mostWarnings:
		hookio.Warn(s.env, "skipped %d more matches of %s", s.skipped-mostWarnings, s.place)
	case !matched && s.skipped == 0:
		hookio.Warn(s.env, "%s matches no file", s.place)
	}
}

const mostWarnings = 10

func (s *search) skip(name string, why error) {
	switch s.skipped++; {
	case s.skipped > mostWarnings:
	case !strings.ContainsAny(s.pattern, "*?["): // then the name is the config's value
		hookio.Warn(s.env, "skipped %s: %v", s.place, why)
	default:
		hookio.Warn(s.env, "skipped %q of %s: %v", name, s.place, why)
	}
}

// check reports an error other than that nothing is there.
func (s *search) check(name string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		s.skip(name, hookio.Cause(err))
	}
}

func (s *search) Open(name string) (fs.File, error) { return s.root.Open(name) }

func (s *search) Stat(name string) (fs.FileInfo, error) {
	info, err := s.root.Stat(name)
	s.check(name, err)
	return info, err
}

// ReadDir remembers the last listing: under **, each folder is read once to match in it, and at once again to go deeper.
func (s *search) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == s.listed {
		return s.listing, nil
	}
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	s.listed, s.listing = name, nil
	f, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not wait for its writer
	if err == nil {
		s.listing, err = f.ReadDir(-1)
		_ = f.Close()
	}
	s.check(name, err)
	slices.SortFunc(s.listing, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return s.listing, err
}
