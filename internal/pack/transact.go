package pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// workDir holds what is on its way in or out. It is in the store so that a rename is enough, its dot hides it from scans
// and from the go command, and making it is what keeps two commands apart.
const workDir = ".in-progress"

// transact has plan stage changes, then puts them all in place or none.
func (s Store) transact(ctx context.Context, dryRun bool, plan func(l *lock, work string) ([]Change, error)) (changes []Change, err error) {
	var missing []string
	for dir := s.Dir; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	defer func() {
		for _, dir := range missing {
			_ = os.Remove(dir) // only if it is still empty
		}
	}()
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return nil, err
	}
	work := filepath.Join(s.Dir, workDir)
	if err := os.Mkdir(work, 0o700); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another command is changing %s; if none is, one was killed: move back what you want of %s, and delete that", s.Dir, work)
	} else if err != nil {
		return nil, err
	}

	var done moves
	defer func() {
		if err != nil {
			changes = nil
			if undoErr := done.undo(); undoErr != nil {
				err = fmt.Errorf("%w; the old files could not be put back, and are in %s: %w", err, work, undoErr)
				return
			}
		}
		_ = os.RemoveAll(work) // the next command says so if it is left
	}()
	l, err := readLock(s.Dir)
	if err != nil {
		return nil, err
	}
	if changes, err = plan(l, work); err != nil || dryRun || changes == nil {
		return changes, err
	}
	for _, c := range changes {
		dir := filepath.Join(s.Dir, c.Name)
		if (c.New == nil || c.staged != "") && exists(dir) {
			err = done.rename(dir, filepath.Join(work, c.Name+".old"))
		}
		if err == nil && c.staged != "" {
			err = done.rename(c.staged, dir)
		}
		if err != nil {
			return nil, err
		}
		if delete(l.Copies, c.Name); c.New != nil {
			l.Copies[c.Name] = *c.New
		}
	}
	if s.Verify != nil {
		if err := s.Verify(ctx, changes); err != nil {
			return nil, err
		}
	}
	return changes, l.write(s.Dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// moves are renames that can be undone.
type moves []struct{ from, to string }

func (m *moves) rename(from, to string) error {
	err := os.Rename(from, to)
	if err == nil {
		*m = append(*m, struct{ from, to string }{from, to})
	}
	return err
}

func (m moves) undo() (err error) {
	for _, move := range slices.Backward(m) {
		err = errors.Join(err, os.Rename(move.to, move.from))
	}
	return err
}
