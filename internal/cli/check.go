package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sluice/internal/config"
	"sluice/proxy/policy"
	"sluice/proxy/policy/condition"
	"sluice/proxy/route"
)

func newCheckCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the config and say what it does",
		Long: `Check reads the config and the files that it names, and prints its routes and
limits in plain words, or else every error. It opens no port and no store.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := o.load()
			if err != nil {
				return err
			}
			table := cfg.Proxy.Table.Config()
			out := newColumns(cmd.OutOrStdout())
			printRoutes(out, table.Routes)
			printLimits(out, table.Rules)
			printClients(out, &table.Clients)
			printPlans(out, cfg)
			printTokens(out, table.APIKeys.JWT)
			printCertificates(out, cfg.Server)
			printBackends(out, cfg.Proxy.Backends)
			if cfg.Webhook != nil {
				out.row(fmt.Sprintf("Warnings are sent to the webhook at %s.", cfg.Webhook))
			}
			out.row(fmt.Sprintf("The config is valid: %s and %s on %s, counted %s.",
				counted(len(table.Routes), "route"), counted(len(table.Rules), "limit"), cfg.Server.Listen, describeStore(cfg)))
			err = out.Flush()
			for _, warning := range cfg.Warnings {
				cmd.PrintErrln("warning:", warning)
			}
			return err
		},
	}
	o.addServeFlags(cmd)
	return cmd
}

func printRoutes(out columns, routes []policy.Route) {
	out.row("ROUTE", "MATCHES", "BACKEND", "LIMITS")
	uses := route.KeyUses(policy.Patterns(routes))
	for i, rt := range routes {
		words := []string{cmp.Or(listed(rt.Rules, ", ", ruleName), "none of its own")}
		words = append(words, describeKeyUses(uses[i])...)
		if rt.Cost > 1 {
			words = append(words, fmt.Sprint("costs ", rt.Cost))
		}
		if rt.MaxBody > 0 {
			words = append(words, fmt.Sprintf("bodies of up to %d bytes", rt.MaxBody))
		}
		target := rt.Backend
		if rt.StripPrefix {
			target += " (prefix stripped)"
		}
		out.row(rt.Name, rt.Pattern(), target, strings.Join(words, "; "))
	}
	out.row()
}

func describeKeyUses(uses []route.KeyUse) (words []string) {
	names := [...]string{route.KeyNone: "no API key", route.KeyOptional: "API key optional", route.KeyRequired: "API key required"}
	for _, use := range uses {
		switch {
		case use.Mode == route.KeyNone && (use.Methods == nil || uses[0].Methods != nil): // goes without saying
		case use.Methods == nil:
			words = append(words, names[use.Mode])
		default:
			words = append(words, names[use.Mode]+" for "+strings.Join(use.Methods, ", "))
		}
	}
	return words
}

func ruleName(rule *policy.Rule) string { return rule.Limit.Name() }

func printLimits(out columns, rules []*policy.Rule) {
	if len(rules) == 0 {
		return
	}
	out.row("LIMIT", "PER", "ALLOWS")
	for _, rule := range rules {
		out.row(ruleName(rule), strings.Join(rule.Per.Names(), " + "), rule.Describe())
	}
	out.row()
}

func printClients(out columns, c *policy.Clients) {
	if len(c.Block)+len(c.Exempt)+len(c.Priority) == 0 {
		return
	}
	out.row("CLIENTS", "ARE THOSE WITH")
	list := func(name string, conditions condition.Any) {
		for _, one := range conditions {
			out.row(name, one.String())
			name = ""
		}
	}
	list("blocked", c.Block)
	list("exempt", c.Exempt)
	list("priority", c.Priority)
	out.row()
}

func describeStore(cfg *config.Config) string {
	if cfg.Redis == nil {
		return "in this process"
	}
	return "in Redis"
}
