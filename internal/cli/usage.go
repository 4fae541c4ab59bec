package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/limit"
)

func newUsageCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "usage CLIENT|--all",
		Short:   "Show what a client has left of each limit, or export customers' usage",
		Long:    "Usage shows a client's buckets and bans, and spends nothing. With --all, --from,\n--to or --csv, it prints what customers used of their quotas in each period." + aboutClientAndAdmin,
		Example: "  sluice usage 203.0.113.7\n  sluice usage acme --limit monthly --json\n  sluice usage --all --from 2026-01-01 --to 2026-02-01 --csv",
	}
	flags, limits := addAdminFlags(cmd, o), cmd.Flags().StringArray("limit", nil, "show only the limit of this `name`; may be repeated")
	periods := addExportFlags(cmd)
	cmd.Args = periods.checkArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.call(func(api admin.API) error {
			if periods.given() {
				return periods.export(cmd, api, args, flags.json)
			}
			usage, err := api.Usage(cmd.Context(), args[0], *limits)
			if err != nil {
				return err
			}
			printNotes(cmd, usage.Subject)
			if flags.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(usage)
			}
			return printUsage(newColumns(cmd.OutOrStdout()), usage)
		})
	}
	return cmd
}

// printNotes goes to standard error, which leaves the output to the buckets.
func printNotes(cmd *cobra.Command, subject admin.Subject) {
	for _, note := range subject.Notes {
		cmd.PrintErrln(note)
	}
}

func printUsage(out columns, usage admin.Usage) error {
	if len(usage.Buckets) == 0 {
		out.row("No limit keeps a bucket for this client.")
		return out.Flush()
	}
	out.row("LIMIT", "LEFT", "STATE", "ALLOWS")
	for _, b := range usage.Buckets {
		out.row(bucketName(b), bucketLevel(b), bucketState(b), b.Description)
	}
	return out.Flush()
}

func bucketName(b admin.Bucket) string {
	name := b.Limit
	if b.Route != "" {
		name += " on " + b.Route
	}
	if b.Shadow {
		name += " (shadow)"
	}
	return name
}

func bucketLevel(b admin.Bucket) string {
	if b.Unlimited {
		return fmt.Sprintf("unlimited (%d used)", b.Capacity-b.Remaining)
	}
	return fmt.Sprintf("%d of %d", b.Remaining, b.Capacity)
}

func bucketState(b admin.Bucket) string {
	wait := describeWait(time.Duration(math.Ceil(b.ResetSeconds)) * time.Second)
	switch {
	case b.Banned:
		return "banned for " + wait
	case !b.Used():
		return "untouched"
	case b.Algorithm == limit.Concurrency.String():
		return fmt.Sprintf("%d in flight", b.Capacity-b.Remaining)
	case b.Refused:
		return "must wait " + wait
	}
	return "whole again in " + wait
}

// describeWait counts a quota's long wait in days: 29d14h, not 710h1m40s.
func describeWait(d time.Duration) string {
	if hours := int(d.Hours()); hours >= 24 {
		return fmt.Sprintf("%dd%dh", hours/24, hours%24)
	}
	return d.String()
}
