package proxy

import (
	"net/netip"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"sluice/proxy/backend"
	"sluice/proxy/policy"
)

// Access says which requests the access log records.
type Access uint8

// The values of log.access.
const (
	AccessRefused Access = iota // real and shadow refusals, capped
	AccessAll
	AccessOff
)

const (
	maxLoggedName  = 256
	maxLoggedAgent = 512
	maxLoggedPath  = 2048
	// hintAfter is the number of untrusted requests with ip_header that suggests a
	// proxy in front, rather than one client's forgery.
	hintAfter = 10
)

// requestLog writes the log lines that requests cause.
type requestLog struct {
	log                *zap.Logger
	refusals, failures lineCap
	ignored            atomic.Int64 // requests whose ip_header was ignored
}

func newRequestLog(log *zap.Logger) *requestLog {
	return &requestLog{
		log:      log,
		refusals: lineCap{log: log, message: "more refusals were not logged"},
		failures: lineCap{log: log, message: "more backend failures were not logged"},
	}
}

// flush logs the counts of the lines that were left out.
func (l *requestLog) flush() {
	l.refusals.flush()
	l.failures.flush()
}

// request writes a finished request's line in the access log, if it gets one.
func (l *requestLog) request(e *Event, config *applied) {
	m := &e.Match
	if config.Access == AccessOff || config.Access == AccessRefused && (!m.Charges.AnyRefused() || !l.refusals.allow()) {
		return
	}
	target, _ := e.Request.OriginForm()
	l.log.Info("request",
		zap.Float64("start", float64(e.Request.Time.UnixMicro())/1e6),
		zap.String("method", clip(e.Request.Method, maxLoggedName)),
		zap.String("host", clip(e.Request.Host, maxLoggedName)),
		zap.String("target", clip(config.Table.Mask(target), maxLoggedPath)),
		unlessEmpty("user_agent", clip(e.Request.Header.Get("User-Agent"), maxLoggedAgent)),
		unlessEmpty("referer", clip(withoutSecrets(e.Request.Header.Get("Referer")), maxLoggedPath)),
		zap.Stringer("addr", &m.Client.Addr),
		zap.String("client", string(m.Client.Address)),
		unlessEmpty("key_id", string(m.Client.KeyID)),
		unlessEmpty("plan", m.Plan),
		unlessEmpty("route", e.RouteName()),
		zap.Int("status", e.Status),
		zap.String("outcome", e.Outcome.String()),
		refusers("limits", m.Charges, false),
		refusers("shadow", m.Charges, true),
		units(m.Charges),
		zap.Int64("bytes", e.BodySize),
		zap.Float64("duration_ms", float64(e.Duration.Microseconds())/1e3),
	)
}

func (l *requestLog) backendFailure(e *Event, f *backend.Failure) {
	if backendsFault(f) && l.failures.allow() {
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

// refusers lists the real or the shadow limits that refused a request.
func refusers(key string, charges policy.Charges, shadow bool) zap.Field {
	var names []string
	for i := range charges {
		if c := &charges[i]; c.State.Refused && c.Rule.Shadow == shadow {
			names = append(names, c.Rule.Name)
		}
	}
	if names == nil {
		return zap.Skip()
	}
	return zap.Strings(key, names)
}

// units gives what each quota, and each limit with cost_from, was charged.
func units(charges policy.Charges) zap.Field {
	var fields []zap.Field
	for i := range charges {
		if c := &charges[i]; c.Billed() && c.Asked && charges.LongestRefusal() == nil {
			fields = append(fields, zap.Int64(c.Rule.Name, c.Units))
		}
	}
	if fields == nil {
		return zap.Skip()
	}
	return zap.Dict("units", fields...)
}

// withoutSecrets cuts the query, fragment and password from a URL.
func withoutSecrets(url string) string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	scheme, rest, _ := strings.Cut(url, "://")
	if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
		return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
	}
	return url
}

func unlessEmpty(key, value string) zap.Field {
	if value == "" {
		return zap.Skip()
	}
	return zap.String(key, value)
}

func clip(text string, most int) string { return text[:min(len(text), most)] }
