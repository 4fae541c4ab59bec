package cli

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/customers"
	"sluice/internal/terminal"
)

func newCustomersCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "customers",
		Short: "List, change, export and import customers",
		Long:  "Customers works on the keys file or Redis, as api_keys says. A running Sluice follows within a second.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newCustomersListCommand(o),
		newCustomersShowCommand(o),
		newCustomersSetCommand(o),
		newCustomersGrantCommand(o),
		newCustomersDeleteCommand(o),
		newCustomersExportCommand(o),
		newCustomersImportCommand(o),
		newCustomersRestoreCommand(o),
	)
	return cmd
}

func newCustomersListCommand(o *options) *cobra.Command {
	var search string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the customers in the order of their ids",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.withCustomers(func(store customers.Store, _ customers.Plans) error {
				index, err := store.Load(cmd.Context())
				if err != nil {
					return err
				}
				out := newColumns(cmd.OutOrStdout())
				out.row("ID", "PLAN", "KEYS", "OWN SIZES", "PERIOD START", "SUSPENDED")
				for r, err := range index.Sorted(search) {
					if err != nil {
						return err
					}
					sizes := listed(r.Limits, ", ", func(s customers.Size) string { return s.Name })
					out.escapedRow(r.ID, cmp.Or(r.Plan, "none"), strconv.Itoa(len(r.Keys)), cmp.Or(sizes, "-"), cmp.Or(r.PeriodStart, "-"), cmp.Or(r.Suspended, "-"))
				}
				return out.Flush()
			})
		},
	}
	cmd.Flags().StringVar(&search, "search", "", "list only the ids that contain this `text`, in any letter case")
	return cmd
}

// escapedRow is row for text from Redis, which another program could have written.
func (c columns) escapedRow(cells ...string) {
	for i, cell := range cells {
		cells[i] = terminal.Escape(cell)
	}
	c.row(cells...)
}

func newCustomersShowCommand(o *options) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show a customer's record",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.withCustomers(func(store customers.Store, _ customers.Plans) error {
				switch record, err := store.Get(cmd.Context(), args[0]); {
				case err != nil:
					return err
				case record == nil:
					return customers.ErrNoCustomer
				case asJSON:
					return json.NewEncoder(cmd.OutOrStdout()).Encode(admin.ShowCustomer(record))
				default:
					return printCustomer(newColumns(cmd.OutOrStdout()), record)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the record as the admin API does")
	return cmd
}

func printCustomer(out columns, r *customers.Record) error {
	out.escapedRow("Customer:", r.ID)
	out.escapedRow("Plan:", cmp.Or(r.Plan, "none"))
	for _, size := range r.Limits {
		out.escapedRow("Own size:", size.String())
	}
	if r.PeriodStart != "" {
		out.escapedRow("Period start:", r.PeriodStart)
	}
	if r.Suspended != "" {
		out.escapedRow("Suspended:", r.Suspended)
	}
	for _, key := range r.Keys {
		words := "ref " + key.Ref()
		if !key.Expires.IsZero() {
			words += ", until " + describeExpiry(key.Expires.Format(time.RFC3339))
		}
		if key.Plan != "" {
			words += ", on the plan " + key.Plan
		}
		out.escapedRow("Key:", words)
	}
	return out.Flush()
}
