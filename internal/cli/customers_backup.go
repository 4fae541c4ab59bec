package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/config/files"
	"sluice/internal/customers"
	"sluice/internal/customers/redisstore"
)

func newCustomersExportCommand(o *options) *cobra.Command {
	instance := &adminFlags{options: o}
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print all customers and their keys' hashes, as JSON Lines",
		Long: `Export prints what import takes: one customer a line. If Redis is down, empty or
has lost customers, it prints the copy of the instance at admin.listen.`,
		Example: "  sluice customers export > customers.jsonl",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&instance.url, "admin", "", "print the copy of the instance whose admin listener is at this `URL`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		exportCopy := func() error {
			return instance.call(func(api admin.API) error { return api.Export(cmd.Context(), cmd.OutOrStdout()) })
		}
		if instance.url != "" {
			return exportCopy()
		}
		return o.withCustomers(func(store customers.Store, _ customers.Plans) error {
			index, err := store.Load(cmd.Context())
			_, inRedis := store.(redisstore.Store)
			switch {
			case inRedis && err != nil:
				cmd.PrintErrf("warning: %v\nExporting the running instance's copy instead.\n", err)
				return exportCopy()
			case err != nil:
				return err
			case inRedis && len(index.CustomersByPlan()) == 0: // an empty file must not silently replace a good backup
				if err := exportCopy(); err != nil {
					return fmt.Errorf("there are no customers in Redis, and no instance gave its copy: %w", err)
				}
				return nil
			}
			return customers.Export(cmd.OutOrStdout(), index)
		})
	}
	return cmd
}

func newCustomersImportCommand(o *options) *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Store the customers of an export",
		Long: `Import reads FILE, or else standard input. It checks all of it, and then puts
each customer in place of the one with that id.`,
		Example: "  sluice customers export -c old.yaml | sluice customers import",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "also delete the customers that the input lacks")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, data, err := readImport(cmd.InOrStdin(), args)
		if err != nil {
			return err
		}
		return o.withCustomers(func(store customers.Store, plans customers.Plans) error {
			index, err := customers.ParseExport(name, data, plans)
			if err != nil {
				return err
			}
			if len(index.CustomersByPlan()) == 0 { // as from an export that failed
				return errors.New(name + ": there are no customers in it, so nothing was changed")
			}
			n, err := store.Import(cmd.Context(), index, replace)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Imported %s: %d added, %d changed, %d as before. Deleted %d.\n",
					counted(n.Added+n.Changed+n.Unchanged, "customer"), n.Added, n.Changed, n.Unchanged, n.Deleted)
			}
			return err
		})
	}
	return cmd
}

func readImport(stdin io.Reader, args []string) (name string, data []byte, err error) {
	if len(args) == 1 && args[0] != "-" {
		file := files.Read(args[0], customers.MaxImportSize)
		name, data, err = args[0], file.Data, file.Err
	} else if data, err = io.ReadAll(io.LimitReader(stdin, customers.MaxImportSize+1)); len(data) > customers.MaxImportSize {
		err = fmt.Errorf("it is larger than the limit of %d MiB", customers.MaxImportSize>>20)
	}
	if name = cmp.Or(name, "standard input"); err != nil {
		return "", nil, fmt.Errorf("%s: cannot read the customers: %w", name, err)
	}
	return name, data, nil
}

func newCustomersRestoreCommand(o *options) *cobra.Command {
	instance := &adminFlags{options: o}
	cmd := &cobra.Command{
		Use:   "restore",
		Short: "Write back the customers that Redis has lost, from a running instance",
		Long: `Restore has the instance at --admin, or else at admin.listen, write back each
customer that is newer in its copy than in Redis. It undoes no later change.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return instance.call(func(api admin.API) error {
				done, err := api.Restore(cmd.Context())
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s back to Redis.\n", counted(done.Customers, "customer"))
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&instance.url, "admin", "", "the `URL` of the admin listener (default: from the config)")
	return cmd
}
