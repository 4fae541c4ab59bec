package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sluice/internal/admin"
	"sluice/internal/config"
	"sluice/internal/hosts"
)

// tokenVariable holds the admin token. There is no flag for it: ps would show it.
const tokenVariable = "SLUICE_ADMIN_TOKEN" //nolint:gosec // a variable's name

const aboutClientAndAdmin = `

CLIENT is an address, an API key's id, or whatever else a limit counts by: a
network, an ASN (AS64500), a country (DE), or a value as sent or as the log shows
it. The client "global" has the buckets that everyone shares.` + aboutAdmin

const aboutAdmin = `

The command asks a running Sluice, at --admin or else at admin.listen of the
config. The token is ` + tokenVariable + ` or else admin.token of the config.`

// adminFlags are the flags of the commands that call the admin API.
type adminFlags struct {
	*options
	url  string
	json bool
}

func addAdminFlags(cmd *cobra.Command, o *options) *adminFlags {
	f := &adminFlags{options: o}
	cmd.Flags().StringVar(&f.url, "admin", "", "the `URL` of the admin listener (default: from the config)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the API's answer as JSON")
	return f
}

// call finds the admin listener and its token, and hands them to do.
func (f *adminFlags) call(do func(admin.API) error) error {
	// With --admin the config only supplies the token, so it may be missing or broken.
	settings, configErr := config.LoadAdmin(f.configPath)
	switch {
	case f.url != "" || settings.Listen != "":
	case errors.Is(configErr, fs.ErrNotExist):
		return fmt.Errorf("there is no config file at %s to find the admin listener in: use --config FILE or --admin URL", f.configPath)
	case configErr != nil:
		return fmt.Errorf("%w\nTo do without the config, use --admin URL", configErr)
	default:
		return fmt.Errorf(`%s has no admin listener: add admin: {listen: "127.0.0.1:9090"} and restart Sluice, or use --admin URL`, f.configPath)
	}
	address, err := parseAdminURL(cmp.Or(f.url, hosts.Reachable(settings.Listen)))
	if err != nil {
		return err
	}
	err = do(admin.API{URL: address, Token: cmp.Or(os.Getenv(tokenVariable), settings.Token)})
	if problem, ok := errors.AsType[*admin.ProblemError](err); ok && problem.Status == http.StatusUnauthorized {
		hint := errors.New("the admin token is missing or wrong: set " + tokenVariable + ", or use --config with the server's file")
		return errors.Join(hint, configErr)
	}
	return err
}

func parseAdminURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("--admin takes a URL such as http://127.0.0.1:9090")
	}
	return u, nil
}
