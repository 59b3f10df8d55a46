package script

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookgen/hookgen/internal/hookdir"
	"github.com/hookgen/hookgen/internal/pack"
	"github.com/hookgen/hookgen/internal/term"
	"github.com/hookgen/hookgen/runtime"
	"github.com/hookgen/hookgen/runtime/host"
	"github.com/hookgen/hookgen/runtime/script/internal/bundle"
)

func installCommand(h *host.Host) *cobra.Command {
	return storeCommand(h, &cobra.Command{
		Use: "install SPEC", Short: "Install script hooks from git, npm, an archive or a folder", Args: cobra.ExactArgs(1),
		Long: "Install copies a script hook, or a pack of them, into hooks/managed in the state folder, and installs their npm dependencies\n" +
			"with scripts off. SPEC is git+URL[#ref], npm:NAME[@version], or the path of a .tgz, a .zip or a folder.",
	}, new(false), func(ctx context.Context, store pack.Store, args []string) ([]pack.Change, error) {
		spec, err := pack.ParseSpec(args[0])
		if err != nil {
			return nil, err
		}
		return store.Add(ctx, spec)
	})
}

func updateCommand(h *host.Host) *cobra.Command {
	cmd := &cobra.Command{Use: "update [NAME...]", Short: "Fetch installed script hooks again", ValidArgsFunction: installed(h)}
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and change nothing")
	return storeCommand(h, cmd, dryRun, func(ctx context.Context, store pack.Store, names []string) ([]pack.Change, error) {
		changes, err := store.Update(ctx, names, *dryRun)
		if err == nil && len(changes) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "nothing is installed")
		}
		return changes, err
	})
}

func removeCommand(h *host.Host) *cobra.Command {
	return storeCommand(h, &cobra.Command{
		Use: "remove NAME...", Short: "Remove installed script hooks", Args: cobra.MinimumNArgs(1), ValidArgsFunction: installed(h),
	}, new(false), func(ctx context.Context, store pack.Store, names []string) ([]pack.Change, error) {
		return store.Remove(ctx, names...)
	})
}

// storeCommand makes cmd run change on the managed folder, and print what it did.
func storeCommand(h *host.Host, cmd *cobra.Command, dryRun *bool, change func(context.Context, pack.Store, []string) ([]pack.Change, error)) *cobra.Command {
	force := cmd.Flags().Bool("force", false, "discard local edits")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		state, err := h.StateDir()
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		var notes []string
		store := pack.Store{Dir: managedDir(state), Force: *force, Prepare: func(ctx context.Context, p *pack.Pack) error {
			if !slices.ContainsFunc(p.Hooks, func(f hookdir.Folder) bool { return f.Script != "" }) {
				return errors.New("it has no script handler; a hook in Go is built in, by hookgen add or hookgen build --with")
			}
			if *dryRun {
				return nil
			}
			if err := installDependencies(ctx, p); err != nil {
				return err
			}
			more, err := vet(p, modulesDir(state))
			notes = append(notes, more...)
			return err
		}}
		changes, err := change(ctx, store, args)
		if err != nil {
			return err
		}
		for _, c := range changes {
			fmt.Fprintln(cmd.OutOrStdout(), c)
		}
		for _, note := range notes {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", term.Clean(note))
		}
		return nil
	}
	return cmd
}

// vet refuses a pack with a script that could not run. A hook that has something yet to be built or installed gets a note.
func vet(p *pack.Pack, modules string) (notes []string, err error) {
	for _, f := range p.Hooks {
		sc := readFolder(f, runtime.Managed)
		if sc.isGo {
			notes = append(notes, sc.Name+" is written in Go: build it in with hookgen build --installed")
			continue
		}
		sc.checkEvents()
		mayCome := false
		if sc.Problem.Reason == "" {
			built := bundle.Build(sc.entry(), modules)
			sc.check(built)
			mayCome = built.Failure.NeedsPackage && len(sc.Install) > 0
		}
		switch {
		case mayCome:
			notes = append(notes, fmt.Sprintf("%s: %s; run the command deps %[1]s", sc.Name, sc.Problem.Reason))
		case sc.Problem.Reason != "":
			return nil, errors.New(term.Clean(fmt.Sprintf("%s could not run: %v", finalName(sc, p), sc.Problem)))
		}
	}
	return notes, nil
}

// finalName names a hook that has no name of its own after the folder that it will have, not the one that it is staged in.
func finalName(sc *script, p *pack.Pack) string {
	if sc.Dir == p.Dir && sc.Name == filepath.Base(p.Dir) {
		return p.Name
	}
	return sc.Name
}

func installed(h *host.Host) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		state, _ := h.StateDir() // completion has nowhere to report to
		entries, _ := pack.Store{Dir: managedDir(state)}.Entries()
		return slices.Sorted(maps.Keys(entries)), cobra.ShellCompDirectiveNoFileComp
	}
}
