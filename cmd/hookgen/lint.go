package main

import (
	"github.com/spf13/cobra"

	"github.com/hookgen/hookgen/internal/diag"
	"github.com/hookgen/hookgen/internal/manifest"
)

func lintCommand() *cobra.Command {
	return &cobra.Command{
		Use: "lint FILE...", Short: "Check HOOK.md files alone, with no Go needed", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var all diag.List
			for _, path := range paths {
				_, diags := manifest.Read(path, path)
				all = append(all, diags...)
			}
			if err := all.Print(cmd.OutOrStdout(), cmd.ErrOrStderr(), diag.Text); err != nil || !all.HasErrors() {
				return err
			}
			return errFindings
		},
	}
}
