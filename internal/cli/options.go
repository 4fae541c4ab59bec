package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"sluice/internal/config"
)

// options are the flags that say where the config comes from.
type options struct {
	configPath string
	overrides  config.Overrides

	quick config.Flags // the no-file form
}

// addServeFlags gives cmd the flags that override the config file or replace it.
func (o *options) addServeFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.overrides.Listen, "listen", "", "the `address` to serve on; overrides SLUICE_LISTEN and the file")
	flags.StringVar(&o.overrides.RedisURL, "redis", "", "the `URL` of a Redis to count in; overrides SLUICE_REDIS_URL and the file")
	flags.StringVar(&o.quick.Backend, "backend", "", "use no file, and forward everything to this `URL` (or to demo)")
	flags.StringVar(&o.quick.Rate, "rate", "", "with --backend: each address's `rate`, such as 10/s or 100/min")
	flags.Int64Var(&o.quick.Burst, "burst", 0, "with --backend: how many `requests` may come at once (default: the count in --rate)")
	flags.Int64Var(&o.quick.MaxInFlight, "max-in-flight", 0, "with --backend: how many `requests` it gets at once; others take turns in a queue")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		given := flags.Changed
		switch {
		case o.quick.Backend == "" && (given("backend") || given("rate") || given("burst") || given("max-in-flight")):
			return errors.New("--rate, --burst and --max-in-flight go with --backend URL; with a config file, set limits in the file")
		case given("backend") && given("config"):
			return errors.New("--backend serves without a config file: leave out either it or --config")
		case given("backend") && o.quick.Rate == "" && (!given("max-in-flight") || given("burst")):
			return errors.New("--backend needs a limit too, such as --rate 10/s")
		case given("burst") && o.quick.Burst < 1:
			return fmt.Errorf("--burst %d: it must be at least 1", o.quick.Burst)
		case given("max-in-flight") && o.quick.MaxInFlight < 1:
			return fmt.Errorf("--max-in-flight %d: it must be at least 1", o.quick.MaxInFlight)
		}
		return nil
	}
}

func (o *options) load() (*config.Config, error) {
	if o.quick.Backend != "" {
		return config.Quick(o.quick, o.overrides)
	}
	cfg, err := config.Load(o.configPath, o.overrides)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`there is no config file at %s. To start, run one of:

  sluice init                                          write a starter config.yaml
  sluice --config FILE                                 use a config that you have
  sluice --backend http://127.0.0.1:3000 --rate 10/s   limit one backend, with no file`, o.configPath)
	}
	return cfg, err
}
