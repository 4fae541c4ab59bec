package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/usage"
)

// exportFlags are the flags with which usage prints periods in place of buckets.
type exportFlags struct {
	all, csv bool
	from, to string
}

func addExportFlags(cmd *cobra.Command) *exportFlags {
	f := new(exportFlags)
	cmd.Flags().BoolVar(&f.all, "all", false, "print what every customer has used of its quotas")
	cmd.Flags().StringVar(&f.from, "from", "", "print the periods that end after this `date` or time (default: the current ones)")
	cmd.Flags().StringVar(&f.to, "to", "", "print the periods that start before this `date` or time")
	cmd.Flags().BoolVar(&f.csv, "csv", false, "print the periods as CSV")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	for _, name := range []string{"all", "from", "to", "csv"} {
		cmd.MarkFlagsMutuallyExclusive(name, "limit")
	}
	return f
}

func (f *exportFlags) given() bool { return *f != exportFlags{} }

func (f *exportFlags) checkArgs(cmd *cobra.Command, args []string) error {
	switch {
	case !f.all:
		return cobra.ExactArgs(1)(cmd, args)
	case len(args) > 0:
		return errors.New("give either a client or --all")
	}
	return nil
}

func (f *exportFlags) export(cmd *cobra.Command, api admin.API, args []string, asJSON bool) error {
	query := admin.UsageQuery{From: f.from, To: f.to}
	if !f.all {
		if query.Customer = args[0]; query.Customer == "" {
			return errors.New("name a customer, or give --all")
		}
	}
	if f.csv {
		query.Format = "csv"
	}
	body, err := api.ExportUsage(cmd.Context(), query)
	if err != nil {
		return err
	}
	defer body.Close()
	if f.csv || asJSON {
		_, err = io.Copy(cmd.OutOrStdout(), body)
	} else {
		err = printPeriods(newColumns(cmd.OutOrStdout()), json.NewDecoder(body))
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// rowsAligned bounds the rows that are held back to align their columns.
const rowsAligned = 10_000

func printPeriods(out columns, export *json.Decoder) error {
	for range 3 { // the brace, the name and the bracket
		if _, err := export.Token(); err != nil {
			return err
		}
	}
	out.row("CUSTOMER", "LIMIT", "START", "END", "USED", "ALLOWED")
	for n := 1; export.More(); n++ {
		var p usage.Period
		err := export.Decode(&p)
		if err == nil && n%rowsAligned == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
		allowed := "unlimited"
		if p.Allowed != nil {
			allowed = strconv.FormatInt(*p.Allowed, 10)
		}
		out.escapedRow(p.Customer, bucketName(admin.Bucket{Limit: p.Limit, Route: p.Route}),
			p.Start.Format(time.RFC3339), p.End.Format(time.RFC3339), strconv.FormatInt(p.Used, 10), allowed)
	}
	_, err := export.Token() // the closing bracket shows that nothing is missing
	return errors.Join(err, out.Flush())
}
