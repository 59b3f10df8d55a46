package hookdir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// marks are what only a project's folder has.
var marks = []string{"zz_generated_hooks.go", "hookgen.yaml", "hooks/bundled", "hooks/managed", ".clawdbot/hooks"}

// CheckProject refuses a folder that is no project but lies inside one of its module, as a hook's own folder does.
// A command run there by mistake would start a second registry. Both paths are absolute.
func CheckProject(dir, moduleDir string) error {
	if holds(dir, marks...) || holds(dir, "tools.go") {
		return nil
	}
	for above := dir; len(above) > len(moduleDir); {
		if above = filepath.Dir(above); holds(above, marks...) {
			return fmt.Errorf("this folder is inside the project in %s: run hookgen there, or `hookgen init` here to start another", above)
		}
	}
	return nil
}

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
