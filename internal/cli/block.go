package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/blocks"
	"sluice/internal/terminal"
	"sluice/proxy/identity"
)

func newBlockCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "block ADDRESS|CIDR",
		Short: "Refuse an address or a network, on every instance",
		Long: `Block answers an address or a network with 403 and ends its running requests, on
every instance that shares the store. The block survives a restart.` + aboutAdmin,
		Example: "  sluice block 203.0.113.7\n  sluice block 198.51.100.0/24 --for 1h",
		Args:    cobra.ExactArgs(1),
	}
	flags, block := addAdminFlags(cmd, o), admin.BlockRequest{User: os.Getenv("USER")}
	length := cmd.Flags().String("for", "", "how `long` the block lasts, such as 15m or 7d (default: until it is lifted)")
	cmd.Flags().BoolVar(&block.Force, "force", false, "block even a trusted proxy, or every address")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("for") {
			if block.For = length; *length == "" {
				return errors.New("--for is empty: give a length such as 1h, or leave it out to block until the block is lifted")
			}
		}
		return flags.call(func(api admin.API) error {
			status, err := api.Block(cmd.Context(), args[0], block)
			if err != nil {
				return err
			}
			return printChange(cmd, flags, status)
		})
	}
	return cmd
}

func newUnblockCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unblock ADDRESS|CIDR",
		Short: "Lift a block",
		Long:  "Unblock lifts what 'sluice block' has set for exactly that address or network." + aboutAdmin,
		Args:  cobra.ExactArgs(1),
	}
	flags := addAdminFlags(cmd, o)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.call(func(api admin.API) error {
			status, err := api.Unblock(cmd.Context(), args[0], os.Getenv("USER"))
			if err != nil {
				return err
			}
			return printChange(cmd, flags, status)
		})
	}
	return cmd
}

func printChange(cmd *cobra.Command, flags *adminFlags, s admin.NetworkStatus) error {
	if s.Unsaved != "" {
		cmd.PrintErrf("warning: so far this holds only on that instance, which saves it as soon as it can (%s)\n", s.Unsaved)
	}
	if flags.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(s)
	}
	name := identity.NetworkName(s.Network)
	text := "Unblocked " + name + "."
	switch {
	case s.Block != nil:
		text = fmt.Sprintf("Blocked %s %s.", name, describeLength(*s.Block))
	case len(s.Within) > 0:
		text += fmt.Sprintf(" The block of %s still covers it.", s.Within[0].Network)
	case s.BlockedByConfig:
		text += " The config's clients.block still covers it."
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

func describeLength(b blocks.Block) string {
	if b.Until.IsZero() {
		return "until it is unblocked"
	}
	return "until " + b.Until.Format(time.RFC3339)
}

func newBlocksCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blocks",
		Short: "List the blocks",
		Long:  "Blocks lists what 'sluice block' has set. 'sluice check' shows those of the config." + aboutAdmin,
		Args:  cobra.NoArgs,
	}
	flags := addAdminFlags(cmd, o)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flags.call(func(api admin.API) error {
			list, err := api.Blocks(cmd.Context())
			if err != nil {
				return err
			}
			if list.Unsaved != "" {
				cmd.PrintErrf("warning: these may be the blocks of that instance alone (%s)\n", list.Unsaved)
			}
			if flags.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(list)
			}
			return printBlocks(newColumns(cmd.OutOrStdout()), list.Blocks)
		})
	}
	return cmd
}

func printBlocks(out columns, list []blocks.Block) error {
	if len(list) == 0 {
		out.row("There are no blocks.")
		return out.Flush()
	}
	out.row("NETWORK", "SINCE", "LASTS", "BY")
	for _, b := range list {
		out.row(identity.NetworkName(b.Network), b.Since.Format(time.RFC3339), describeLength(b), terminal.Escape(b.By))
	}
	return out.Flush()
}
