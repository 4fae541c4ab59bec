package cli

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/customers"
)

func newCustomersGrantCommand(o *options) *cobra.Command {
	var grant customers.Grant
	var key string
	cmd := &cobra.Command{
		Use:     "grant ID --limit NAME --units N",
		Short:   "Add units to a customer's quota for the current period",
		Long:    "Grant raises what a quota allows a customer until its period ends." + aboutAdmin,
		Example: "  sluice customers grant acme --limit monthly --units 5000 --idempotency-key order-1042",
		Args:    cobra.ExactArgs(1),
	}
	flags := addAdminFlags(cmd, o)
	cmd.Flags().StringVar(&grant.Limit, "limit", "", "the quota's `name`")
	cmd.Flags().Int64Var(&grant.Units, "units", 0, "the `number` of units to add")
	cmd.Flags().StringVar(&grant.Route, "route", "", "the route's `name`, for a quota that counts by route too")
	cmd.Flags().StringVar(&key, "idempotency-key", "", "grant only once for this `text`, such as an order's number")
	_, _ = cmd.MarkFlagRequired("limit"), cmd.MarkFlagRequired("units") // both exist
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("idempotency-key") {
			key = rand.Text()
		}
		return flags.call(func(api admin.API) error {
			granted, err := api.Grant(cmd.Context(), args[0], grant, key)
			problem, answered := errors.AsType[*admin.ProblemError](err)
			switch {
			case answered && problem.Status < http.StatusInternalServerError:
				return err
			case err != nil:
				return fmt.Errorf("%w\nTo try again without granting twice, use --idempotency-key %q", err, key)
			case flags.json:
				return json.NewEncoder(cmd.OutOrStdout()).Encode(granted)
			}
			fmt.Fprintln(cmd.OutOrStdout(), describeGrant(granted))
			return nil
		})
	}
	return cmd
}

func describeGrant(g admin.Granted) string {
	done := "Granted."
	if g.Repeated {
		done = "That grant was made before, so nothing was added."
	}
	if g.Allowed == nil {
		return done
	}
	return fmt.Sprintf("%s Until %s, %s allows %d, of which %d are used.", done, g.End.Format(time.RFC3339), g.Limit, *g.Allowed, g.Used)
}
