package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"sluice/internal/customers"
)

func newCustomersSetCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set ID",
		Short: "Make a customer, or change the given parts of one",
		Long: `Set changes what its flags give, and keeps the rest. An empty value removes a part.
A new customer needs --plan, if the config has plans.`,
		Example: `  sluice customers set acme --plan pro --period-start 2026-01-31
  sluice customers set acme --limit monthly=50000/month --limit key-rate=20/s,burst=100
  sluice customers set acme --limit monthly=
  sluice customers set acme --suspended "The invoice is overdue."
  sluice customers set acme --suspended ""`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	plan := flags.String("plan", "", "the `name` of a plan in the config")
	periodStart := flags.String("period-start", "", "the `date` on whose day the customer's months and years start")
	suspended := flags.String("suspended", "", "answer the customer's requests with 403 and this `reason`")
	sizes := flags.StringArray("limit", nil, "the customer's own size of a limit, as `NAME=RATE[,burst=N]` or NAME=max=N; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given := func(name string, value *string) *string {
			if !flags.Changed(name) {
				return nil
			}
			return value
		}
		patch := customers.Patch{Plan: given("plan", plan), PeriodStart: given("period-start", periodStart), Suspended: given("suspended", suspended)}
		var result *customers.Record
		err := o.withCustomers(func(store customers.Store, plans customers.Plans) error {
			return store.Update(cmd.Context(), args[0], func(old *customers.Record) (_ *customers.Record, err error) {
				if len(*sizes) > 0 {
					if patch.Limits, err = customers.EditSizes(old, *sizes); err != nil {
						return nil, err
					}
				}
				result, err = patch.Apply(plans, args[0], old)
				return result, err
			})
		})
		if err != nil {
			return err
		}
		return printCustomer(newColumns(cmd.OutOrStdout()), result)
	}
	return cmd
}

func newCustomersDeleteCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID",
		Short: "Remove a customer and its keys",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := o.withCustomers(func(store customers.Store, _ customers.Plans) error {
				return store.Update(cmd.Context(), args[0], customers.Delete)
			})
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s.\n", args[0])
			}
			return err
		},
	}
}
