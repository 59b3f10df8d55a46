package host

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
)

// depsBinDirs returns where deps puts programs, and so where requires.bins looks after PATH.
func depsBinDirs(state string) []string {
	return []string{filepath.Join(state, "deps", "node_modules", ".bin")}
}

func (h *Host) depsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "deps NAME", Short: "Show a hook's install steps", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			hook, err := h.inspectHook(cmd, args[0])
			for _, step := range hook.Install {
				fmt.Fprintf(cmd.OutOrStdout(), "%s %q\n", step.Kind, step.Package+step.Repository)
			}
			return err
		},
	}
}
