// Package hookio is how the bundled hooks read files that an agent or a user may have put anything in the place of.
// It imports no hook. Its errors hold no path, since paths come from the config and the environment.
package hookio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookgen/hookgen/runtime"
)

var (
	// ErrNoWorkspace says that neither the event nor the host names a workspace.
	ErrNoWorkspace = errors.New("there is no workspace: set agents.defaults.workspace, or the event's workspaceDir")
	// ErrNotRegular is the error of a folder, a FIFO or a device where a file should be.
	ErrNotRegular = errors.New("it is not a regular file")
	// ErrTooLarge is wrapped by the error of a file past its limit.
	ErrTooLarge = errors.New("it is too large")
)

// Workspace returns the workspaceDir of an event whose payload has no field for it, else the host's workspace.
func Workspace(h *runtime.Header, env runtime.Env) (string, error) {
	value := h.Context["workspaceDir"]
	dir, ok := value.(string)
	if !ok && value != nil {
		return "", errors.New("the event's workspaceDir must be a string")
	}
	if dir = cmp.Or(dir, env.Workspace); dir == "" {
		return "", ErrNoWorkspace
	}
	return dir, nil
}

// OpenRoot opens the event's workspace, else the host's.
func OpenRoot(eventDir string, env runtime.Env) (*os.Root, error) {
	dir := cmp.Or(eventDir, env.Workspace)
	if dir == "" {
		return nil, ErrNoWorkspace
	}
	// With the dot, a FIFO of that name is refused rather than opened.
	root, err := os.OpenRoot(dir + string(os.PathSeparator) + ".")
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", Cause(err))
	}
	return root, nil
}

// An Opener is os.OpenFile, or the OpenFile of an os.Root.
type Opener func(name string, flag int, perm fs.FileMode) (*os.File, error)

// Open opens a regular file for reading, and returns its size. It does not wait for a FIFO's writer.
func Open(open Opener, name string) (*os.File, int64, error) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, Cause(err)
	}
	size, err := Size(f)
	if err != nil {
		_ = f.Close()
		return nil, 0, err
	}
	return f, size, nil
}

// Size returns the size of f, which must be a regular file.
func Size(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, Cause(err)
	}
	if !info.Mode().IsRegular() {
		return 0, ErrNotRegular
	}
	return info.Size(), nil
}

// ReadText returns the Text of a regular file of at most limit bytes.
func ReadText(open Opener, name string, limit int64) (string, error) {
	f, size, err := Open(open, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	if size > limit {
		return "", fmt.Errorf("%w (over %d bytes)", ErrTooLarge, limit)
	}
	data := make([]byte, size)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", Cause(err)
	}
	text := Text(data[:n])
	if strings.ContainsRune(text, 0) {
		return "", errors.New("it is not text: save it as UTF-8")
	}
	return text, nil
}

// Text decodes UTF-8, or what a byte order mark names, and ends lines with \n.
func Text(data []byte) string {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // a decoder replaces what it cannot read
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// Cause returns the system's error without the path.
func Cause(err error) error {
	if link, ok := errors.AsType[*os.LinkError](err); ok {
		return link.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return Cause(path.Err)
	}
	return err
}

// Warn tells both status and the log of something that a hook skipped.
func Warn(env runtime.Env, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	env.Warn(text)
	env.Logger.Warn(text)
}
