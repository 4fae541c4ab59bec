// Package cli is the sluice command line: the commands and their output.
package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"sluice/internal/service"
)

// Main runs the command in os.Args and returns the exit code. starter is the
// config that `sluice init` writes.
func Main(starter []byte) int {
	service.TuneCollector()
	root := newRootCommand(starter)
	if err := root.Execute(); err != nil {
		root.PrintErrln(err)
		return 1
	}
	return 0
}

func newRootCommand(starter []byte) *cobra.Command {
	o := &options{}
	root := newServeCommand(o)
	root.Use = "sluice"
	root.Long = `Sluice is a reverse proxy that limits each client, and answers 429 with
Retry-After when one is over. With no command it serves.`
	root.Args = nil // lets cobra suggest the nearest command
	root.Version = buildVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetVersionTemplate(versionLine())
	root.SetFlagErrorFunc(withUsage)
	root.PersistentFlags().StringVarP(&o.configPath, "config", "c", "config.yaml", "the config `file`")
	root.AddCommand(
		newServeCommand(o),
		newCheckCommand(o),
		newExplainCommand(o),
		newKeysCommand(o),
		newCustomersCommand(o),
		newReplayCommand(o),
		newUsageCommand(o),
		newResetCommand(o),
		newBlockCommand(o),
		newUnblockCommand(o),
		newBlocksCommand(o),
		newInitCommand(o, starter),
		newHealthCommand(),
		newVersionCommand(),
	)
	explainArgumentErrors(root)
	return root
}

// explainArgumentErrors adds the right form to "accepts 1 arg(s), received 0" and its like.
func explainArgumentErrors(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if validate := cmd.Args; validate != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error { return withUsage(cmd, validate(cmd, args)) }
		}
		explainArgumentErrors(cmd)
	}
}

func withUsage(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nUsage: %s\nRun '%s --help' for more", err, cmd.UseLine(), cmd.CommandPath())
}
