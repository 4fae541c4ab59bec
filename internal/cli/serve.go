package cli

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sluice/internal/config"
	"sluice/internal/service"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/backend"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

func newServeCommand(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy (the default command)",
		Example: `  sluice init && sluice
  sluice --config /etc/sluice/config.yaml
  sluice --backend http://127.0.0.1:3000 --rate 10/s --burst 20`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.Root().SetErr(timedWriter{os.Stderr})
			listening := func(cfg *config.Config, at *url.URL) { printDemoCommand(cmd.OutOrStdout(), cfg.Proxy, at) }
			return service.Run(service.Options{Load: o.load, Version: buildVersion(), Listening: listening})
		},
	}
	o.addServeFlags(cmd)
	return cmd
}

// A timedWriter gives up after a second, so that a server's last error cannot
// keep it from exiting when nobody reads its log.
type timedWriter struct{ out io.Writer }

func (w timedWriter) Write(text []byte) (int, error) {
	text, done := slices.Clone(text), make(chan error, 1)
	go func() {
		_, err := w.out.Write(text)
		done <- err
	}()
	select {
	case err := <-done:
		return len(text), err
	case <-time.After(time.Second):
		return 0, os.ErrDeadlineExceeded
	}
}

// printDemoCommand prints a command to try, if the demo backend is behind the proxy.
func printDemoCommand(out io.Writer, c proxy.Config, at *url.URL) {
	curl := "curl -s"
	if at.Scheme == "https" {
		curl = "curl -sk"
	}
	if n := requestsToBeRefused(c, at.Host); n > 0 {
		fmt.Fprintf(out, "\nTo see the demo backend answer 200 and then Sluice 429, run:\n\n"+
			"  %s -o /dev/null -w '%%{http_code}\\n' '%s/?n=[1-%d]'\n\n", curl, at, n)
	}
}

// requestsToBeRefused is how many requests for / in a row surely meet a 429. It
// is 0 if they do not go to the demo backend, or if it would take too many.
func requestsToBeRefused(c proxy.Config, host string) int {
	const (
		slowestCurl = 100 // requests a second
		tooMany     = 1000
	)
	var m policy.Match
	peer := netip.MustParseAddrPort(host).Addr()
	c.Table.Match(&request.Request{Method: http.MethodGet, Host: host, Target: "/?n=1", Peer: peer, Time: time.Now()}, &m)
	isDemo := func(b backend.Config) bool { return b.Demo && b.Name == m.Route.Backend }
	if m.Verdict != policy.Forward || !slices.ContainsFunc(c.Backends, isDemo) {
		return 0
	}
	fewest := float64(tooMany)
	for _, charge := range m.Charges {
		spec := charge.Limit.Spec()
		if spec.Algorithm == limit.LeakyBucket || spec.MaxWait > 0 {
			return 0 // it slows curl down to its own pace, so nothing overflows
		}
		if spec.Shadow || spec.Algorithm == limit.Concurrency || charge.RealCost(policy.Ending{Status: http.StatusOK}) == 0 {
			continue
		}
		count, seconds := spec.Rate.Whole()
		if spentEach := float64(charge.Cost) - float64(count)/float64(seconds)/slowestCurl; spentEach > 0 {
			fewest = min(fewest, math.Ceil(float64(charge.Limit.Capacity())/spentEach))
		}
	}
	if fewest == tooMany {
		return 0
	}
	return int(fewest) + 5
}
