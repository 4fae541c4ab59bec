package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sluice/internal/replay"
	"sluice/internal/replay/logformat"
)

func newReplayCommand(o *options) *cobra.Command {
	var host, format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "replay LOG...",
		Short: "Run access logs through the config and report who would have been refused",
		Long: `Run access logs through the config and report who would have been refused,
and the smallest burst that would have let them be.

A LOG is from nginx, Apache, Caddy, Traefik, HAProxy, AWS ALB, CloudFront, IIS or
Sluice, plain or gzipped, and may have passed through syslog, Docker or Kubernetes.
Several are merged by time. "-", or no LOG, reads standard input.
Replay touches neither Redis, the state file nor the network.`,
		Example: `  sluice replay /var/log/nginx/access.log*
  sluice replay --config new.yaml --host example.com --json access.log.gz
  sluice replay --format '$remote_addr [$time_local] "$request" $status' access.log`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			cfg, err := o.loadForReplay(cmd)
			if err != nil {
				return err
			}
			var logs logFiles
			defer logs.close()
			if cmd.Flags().Changed("format") {
				if logs.layout, err = logformat.ParseLayout(format); err != nil {
					return fmt.Errorf("cannot use --format: %w", err)
				}
			}
			if err := logs.open(paths); err != nil {
				return err
			}
			run := replay.Options{Table: cfg.Proxy.Table, Logs: logs.logs, Host: host}
			progress := progressLine{out: os.Stderr, size: logs.size()}
			if term.IsTerminal(int(os.Stderr.Fd())) {
				run.Progress = progress.show
			}
			report, err := replay.Run(cmd.Context(), run)
			progress.clear()
			switch {
			case err != nil:
				return err
			case asJSON:
				return report.WriteJSON(cmd.OutOrStdout())
			}
			return report.WriteText(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&host, "host", "", "the `host` of requests whose log line names none")
	cmd.Flags().StringVar(&format, "format", "", "the `layout` of every line, as in nginx's log_format")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as one JSON object")
	return cmd
}
