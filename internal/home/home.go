// Package home completes the paths that people write with a leading ~. It imports only the standard library.
package home

import (
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces a leading ~ with the home folder. Where the system names none, path stays as it is, as in a shell.
func Expand(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
