package cli

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/internal/hosts"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/backend"
)

// announce logs the addresses and, in front of the demo backend, prints a command to try.
func (s *service) announce(cfg *config.Config, stdout io.Writer) {
	scheme, curl := "http://", "curl -s"
	if cfg.Server.Certificate != nil {
		scheme, curl = "https://", "curl -sk"
	}
	host := reachable(s.server.Addr().String())
	fields := []zap.Field{zap.String("url", scheme+host)}
	if s.admin != nil {
		fields = append(fields, zap.String("admin", "http://"+reachable(s.admin.Addr().String())))
	}
	s.log.Info("listening", append(fields, zap.Stringer("bound", s.server.Addr()),
		zap.String("store", s.limiter.Stats().Store), zap.String("version", buildVersion()))...)
	_ = s.log.Sync()

	if n := requestsToBeRefused(cfg.Table, host); n > 0 {
		fmt.Fprintf(stdout, "\nTo see the demo backend answer 200 and then Sluice 429, run:\n\n"+
			"  %s -o /dev/null -w '%%{http_code}\\n' '%s/?n=[1-%d]'\n\n", curl, scheme+host, n)
	}
}

// reachable is an address at which this machine reaches a listener.
func reachable(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if hosts.IsWildcard(host) {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// requestsToBeRefused is how many requests for / in a row surely meet a 429. It
// is 0 if they do not go to the demo backend, or if it would take too many.
func requestsToBeRefused(table *proxy.Table, host string) int {
	const (
		slowestCurl = 100 // requests a second
		tooMany     = 1000
	)
	var m proxy.Match
	peer := netip.MustParseAddrPort(host).Addr()
	table.Match(&proxy.Request{Method: http.MethodGet, Host: host, Target: "/?n=1", Peer: peer, Time: time.Now()}, &m)
	isDemo := func(b backend.Config) bool { return b.Demo && b.Name == m.Route.Backend }
	if m.Verdict != proxy.Forward || !slices.ContainsFunc(table.Config().Backends, isDemo) {
		return 0
	}
	fewest := float64(tooMany)
	for i, charge := range m.Charges {
		spec := charge.Limit.Spec()
		if spec.Algorithm == limit.LeakyBucket || spec.MaxWait > 0 {
			return 0 // it slows curl down to its own pace, so nothing overflows
		}
		if spec.Shadow || spec.Algorithm == limit.Concurrency || m.Rules[i].Refunds(http.StatusOK) {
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
