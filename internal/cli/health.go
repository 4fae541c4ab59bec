package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"sluice/internal/service"
)

func newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Exit 0 if Sluice is serving, for a container's health check",
		Long: `Health exits 0 if Sluice is serving, and 1 if it is starting, draining, frozen
or gone. It sends no request through the proxy, so it does not notice stuck
requests. It reads no config: set ` + service.HealthVariable + ` to the same path for
the server and for this command. The Docker image does.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path := os.Getenv(service.HealthVariable)
			if path == "" {
				return errors.New(service.HealthVariable + " is not set: give the server and this command the same path in it, or use /readyz on the admin listener")
			}
			if err := service.AskHealth(path); err != nil {
				return fmt.Errorf("sluice is not serving: %w", err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return nil
		},
	}
}
