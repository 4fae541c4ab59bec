package proxy

import (
	"net/netip"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"sluice/internal/logging"
	"sluice/proxy/backend"
)

// Access says which requests the access log records.
type Access uint8

// The values of log.access.
const (
	AccessRefused Access = iota // real and shadow refusals and challenges, capped
	AccessAll
	AccessOff
)

// hintAfter is the number of untrusted requests with ip_header that suggests a
// proxy in front, rather than one client's forgery.
const hintAfter = 10

// requestLog writes the log lines that requests cause.
type requestLog struct {
	log, lossless                  *zap.Logger
	refusals, challenges, failures *logging.Cap
	ignored                        atomic.Int64 // requests whose ip_header was ignored
}

func newRequestLog(log *zap.Logger) *requestLog {
	return &requestLog{
		log: log, lossless: logging.Lossless(log),
		refusals: logging.NewCap(log, 20, time.Second, "more refusals were not logged"),
		// A swarm draws challenges for hours. A sample will do, and must not crowd out the refusals.
		challenges: logging.NewCap(log, 10, time.Minute, "more challenges were not logged"),
		failures:   logging.NewCap(log, 20, time.Second, "more backend failures were not logged"),
	}
}

// flush logs the counts of the lines that were left out.
func (l *requestLog) flush() {
	l.refusals.Flush()
	l.challenges.Flush()
	l.failures.Flush()
}

// request writes a finished request's line in the access log, if it gets one.
func (l *requestLog) request(e *Event, config *applied) {
	switch {
	case config.Access == AccessAll:
		writeAccessLine(l.lossless, e, config.Table)
	case config.Access == AccessRefused && l.logsAsRefused(e):
		writeAccessLine(l.log, e, config.Table)
	}
}

func (l *requestLog) logsAsRefused(e *Event) bool {
	if e.Outcome == OutcomeChallenged {
		return l.challenges.Allow()
	}
	return e.Match.Charges.AnyRefused() && l.refusals.Allow()
}

func (l *requestLog) backendFailure(e *Event, f *backend.Failure) {
	if backendsFault(f) && l.failures.Allow() {
		l.log.Warn("backend failed", zap.String("backend", e.Match.Route.Backend), zap.String("route", e.RouteName()),
			zap.Int("status", f.Status), zap.Error(f.Cause))
	}
}

func (l *requestLog) ignoredIPHeader(header string, peer netip.Addr) {
	if l.ignored.Add(1) == hintAfter {
		l.log.Warn("requests carry a forwarding header that is ignored: if a proxy stands in front, add it to clients.trusted_proxies, or all its clients share one address",
			zap.String("header", header), zap.Stringer("peer", peer))
	}
}
