package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/customers"
)

func newKeysCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Add, list and revoke API keys",
		Long:  "Keys changes the keys file or Redis, as api_keys says. A running Sluice follows within a second.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newKeysAddCommand(o), newKeysListCommand(o), newKeysRevokeCommand(o))
	return cmd
}

func newKeysAddCommand(o *options) *cobra.Command {
	var plan, date string
	cmd := &cobra.Command{
		Use:   "add ID --plan PLAN",
		Short: "Make a key and print it, once",
		Long: `Add makes a random key, stores its hash, and prints the key alone on standard
output. A second key for the same ID shares the first one's plan and limits.`,
		Example: "  sluice keys add acme --plan free --expires 2030-01-01",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var expires time.Time
			if cmd.Flags().Changed("expires") {
				var err error
				if expires, err = customers.ParseNewExpiry(date); err != nil {
					return fmt.Errorf("--expires %w", err)
				}
			}
			secret, key := customers.NewKey(expires)
			err := o.withCustomers(func(store customers.Store, plans customers.Plans) error {
				return store.Update(cmd.Context(), args[0], customers.AddKeyOnPlan(plans, args[0], plan, key))
			})
			if err != nil {
				return err
			}
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), secret); err != nil {
				return fmt.Errorf("the key was added but could not be shown: %w", err)
			}
			cmd.PrintErrf("Added a key for %s. Only its hash is stored, so copy it now.\n", args[0])
			return nil
		},
	}
	cmd.Flags().StringVar(&plan, "plan", "", "the `name` of a plan in the config; not needed for a customer who exists")
	cmd.Flags().StringVar(&date, "expires", "", "the `date` (from 00:00 UTC) or RFC 3339 time at which the key stops working")
	return cmd
}

func newKeysListCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the keys' ids, plans and expiry",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.withCustomers(func(store customers.Store, _ customers.Plans) error {
				keys, err := store.ListKeys(cmd.Context())
				if err != nil {
					return err
				}
				out := newColumns(cmd.OutOrStdout())
				out.row("ID", "PLAN", "EXPIRES")
				for _, key := range keys {
					out.row(key.ID, cmp.Or(key.Plan, "none"), describeExpiry(key.Expires))
				}
				return out.Flush()
			})
		},
	}
}

func describeExpiry(text string) string {
	expires, err := customers.ParseExpiry(text)
	switch {
	case text == "":
		return "never"
	case err != nil: // a variable that only the server has
		return text
	case expires.After(time.Now()):
		return expires.Format(time.RFC3339)
	}
	return expires.Format(time.RFC3339) + " (expired)"
}

func newKeysRevokeCommand(o *options) *cobra.Command {
	var ref string
	cmd := &cobra.Command{
		Use:   "revoke ID",
		Short: "Remove every key of an id, or one",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			done := customers.Revocation{Removed: 1}
			err := o.withCustomers(func(store customers.Store, _ customers.Plans) (err error) {
				if cmd.Flags().Changed("ref") {
					return store.Update(cmd.Context(), args[0], customers.RevokeKey(ref))
				}
				done, err = store.RevokeKeys(cmd.Context(), args[0])
				return err
			})
			if err != nil {
				return err
			}
			if done.Removed == 0 {
				return errors.New("no key has that id: 'sluice keys list' shows them") // not quoted, in case it is the key
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Revoked %s of %s.\n", counted(done.Removed, "key"), args[0])
			if done.Errors != nil {
				cmd.PrintErrf("warning: a running Sluice keeps its old keys, these too, while the file has faults:\n%v\n", done.Errors)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&ref, "ref", "", "revoke only the key with this `ref`, as 'sluice customers show' gives it")
	return cmd
}
