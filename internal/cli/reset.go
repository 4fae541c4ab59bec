package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
)

func newResetCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset CLIENT",
		Short: "Clear a client's buckets and bans",
		Long: `Reset clears a client's buckets and bans, on every instance that shares the
store. A quota is cleared only when --limit names it. The old values are printed
here and logged by the server.` + aboutClientAndAdmin,
		Example: "  sluice reset 203.0.113.7\n  sluice reset acme --limit monthly",
		Args:    cobra.ExactArgs(1),
	}
	flags, limits := addAdminFlags(cmd, o), cmd.Flags().StringArray("limit", nil, "clear only the limit of this `name`, even a quota; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.call(func(api admin.API) error {
			reset, err := api.Reset(cmd.Context(), args[0], *limits)
			if err != nil {
				return err
			}
			printNotes(cmd, reset.Subject)
			if flags.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(reset)
			}
			return printReset(newColumns(cmd.OutOrStdout()), reset)
		})
	}
	return cmd
}

func printReset(out columns, reset admin.Reset) error {
	cleared := false
	for _, b := range reset.Cleared {
		if b.Used() {
			out.row(fmt.Sprintf("Cleared %s: it had %s left (%s).", bucketName(b), bucketLevel(b), bucketState(b)))
			cleared = true
		}
	}
	if !cleared {
		out.row("There was nothing to clear.")
	}
	for _, b := range reset.Kept {
		if b.Used() {
			out.row(fmt.Sprintf("Kept the quota %s, with %s left (%s). To clear it, add --limit %s", bucketName(b), bucketLevel(b), bucketState(b), b.Limit))
		}
	}
	return out.Flush()
}
