package host

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hookgen/hookgen/runtime"
)

func (h *Host) listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the hooks, and why any of them will not run", Args: cobra.NoArgs}
	eligible := cmd.Flags().Bool("eligible", false, "list only the hooks that will run")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := h.inspect(cmd)
		if err != nil {
			return err
		}
		for _, warning := range status.Warnings {
			cmd.PrintErrln("warning:", warning)
		}
		hooks := slices.DeleteFunc(status.Hooks, func(s runtime.HookStatus) bool { return *eligible && !s.Eligible })
		if !*asJSON {
			return printTable(cmd.OutOrStdout(), hooks)
		}
		list := make([]hookJSON, len(hooks))
		for i, s := range hooks {
			list[i] = newHookJSON(s)
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string][]hookJSON{"hooks": list})
	}
	return cmd
}

func printTable(out io.Writer, hooks []runtime.HookStatus) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tSOURCE\tEVENTS\tSTATUS")
	for _, s := range hooks {
		state := "ready"
		if !s.Eligible {
			state = s.Problems[0].String()
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", s.Name, s.Origin, strings.Join(s.Events, ", "), state)
		for i := 1; i < len(s.Problems); i++ {
			fmt.Fprintf(w, "\t\t\t%s\n", s.Problems[i])
		}
	}
	return w.Flush()
}
