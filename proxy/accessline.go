package proxy

import (
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"sluice/proxy/policy"
)

const (
	maxLoggedName  = 256
	maxLoggedAgent = 512
	maxLoggedPath  = 2048
)

// An accessLine encodes a request's fields. It is pooled and holds all that is
// passed to zap, so that a line allocates nothing.
type accessLine struct {
	event  *Event
	table  *policy.Table
	fields [1]zap.Field
	addr   [48]byte
}

var accessLines = sync.Pool{New: func() any { return new(accessLine) }}

func writeAccessLine(log *zap.Logger, e *Event, table *policy.Table) {
	line := accessLines.Get().(*accessLine)
	line.event, line.table, line.fields[0] = e, table, zap.Inline(line)
	log.Info("request", line.fields[:]...)
	line.event, line.table = nil, nil
	accessLines.Put(line)
}

func (l *accessLine) MarshalLogObject(out zapcore.ObjectEncoder) error {
	e, r, m := l.event, &l.event.Request, &l.event.Match
	target, _ := r.OriginForm()
	out.AddFloat64("start", float64(r.Time.UnixMicro())/1e6)
	out.AddString("method", clip(r.Method, maxLoggedName))
	out.AddString("host", clip(r.Host, maxLoggedName))
	out.AddString("target", clip(l.table.Mask(target), maxLoggedPath))
	addUnlessEmpty(out, "user_agent", clip(r.Header.Get("User-Agent"), maxLoggedAgent))
	addUnlessEmpty(out, "referer", clip(withoutSecrets(r.Header.Get("Referer")), maxLoggedPath))
	out.AddByteString("addr", m.Client.Addr.AppendTo(l.addr[:0]))
	out.AddString("client", string(m.Client.Address))
	addUnlessEmpty(out, "key_id", string(m.Client.KeyID))
	addUnlessEmpty(out, "jwt", m.Token.String())
	addUnlessEmpty(out, "plan", m.Plan)
	addUnlessEmpty(out, "route", e.RouteName())
	out.AddInt("status", e.Status)
	out.AddString("outcome", e.Outcome.String())
	addCharges(out, &m.Charges)
	out.AddInt64("bytes", e.BodySize)
	out.AddFloat64("duration_ms", float64(e.Duration.Microseconds())/1e3)
	return nil
}

// addCharges adds the lists that are not empty. Their marshalers never fail.
func addCharges(out zapcore.ObjectEncoder, charges *policy.Charges) {
	refused := charges.LongestRefusal() != nil
	if refused {
		_ = out.AddArray("limits", (*refusingLimits)(charges))
	}
	if slices.ContainsFunc(*charges, shadowRefuses) {
		_ = out.AddArray("shadow", (*refusingShadows)(charges))
	}
	if !refused && slices.ContainsFunc(*charges, hasUnits) {
		_ = out.AddObject("units", (*chargedUnits)(charges))
	}
}

func shadowRefuses(c policy.Charge) bool { return c.State.Refused && c.Rule.Shadow }
func hasUnits(c policy.Charge) bool      { return c.Asked && c.Billed() }

type (
	refusingLimits  policy.Charges
	refusingShadows policy.Charges
	chargedUnits    policy.Charges // of each quota, and each limit with cost_from
)

func (charges *refusingLimits) MarshalLogArray(out zapcore.ArrayEncoder) error {
	for _, c := range *charges {
		if c.Refuses() {
			out.AppendString(c.Rule.Name)
		}
	}
	return nil
}

func (charges *refusingShadows) MarshalLogArray(out zapcore.ArrayEncoder) error {
	for _, c := range *charges {
		if shadowRefuses(c) {
			out.AppendString(c.Rule.Name)
		}
	}
	return nil
}

func (charges *chargedUnits) MarshalLogObject(out zapcore.ObjectEncoder) error {
	for _, c := range *charges {
		if hasUnits(c) {
			out.AddInt64(c.Rule.Name, c.Units)
		}
	}
	return nil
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

func addUnlessEmpty(out zapcore.ObjectEncoder, key, value string) {
	if value != "" {
		out.AddString(key, value)
	}
}

func clip(text string, most int) string { return text[:min(len(text), most)] }
