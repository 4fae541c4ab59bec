package replay

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/replay/accesslog"
	"sluice/internal/terminal"
	"sluice/proxy/policy"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

// logGaps count the signs that a log lacks something that the config relies on.
type logGaps struct {
	subsecond   bool   // some time has a fraction of a second
	hostless    int64  // requests with no host
	viaProxy    int64  // requests whose address is a trusted proxy's
	unknownKeys int64  // requests with a key id that is not valid now
	keyed       int64  // requests with a valid key
	evictions   uint64 // by the simulators before the current one
}

// countGaps counts what the log lacks for the request that was matched last.
func (e *engine) countGaps(m *policy.Match) {
	r, d := &e.request, &e.gaps
	d.subsecond = d.subsecond || r.Time.Nanosecond() != 0
	if r.Host == "" {
		d.hostless++
	}
	if e.table.Addresses().Trusts(m.Client.Addr) {
		d.viaProxy++
	}
	if m.Client.KeyID != "" {
		d.keyed++
	} else if r.KeyID != "" {
		d.unknownKeys++
	}
}

type noteList []string

func (n *noteList) add(when bool, format string, args ...any) {
	if when {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

// notes says what a reader must know before trusting the report.
func notes(report *Report, e *engine, input accesslog.Summary) []string {
	n := noteList{}
	n.onInput(input)
	n.onRequests(e)
	for _, t := range e.limits {
		n.onLimit(t, e.gaps)
	}
	n.onEstimates(report)
	n.add(e.gaps.evictions+e.simulator.Evictions() > 0, "More than a million buckets were in use at once, so the lightly spent "+
		"ones were dropped, as the embedded store does. Redis would keep them, and might refuse more.")
	return n
}

func (n *noteList) onInput(input accesslog.Summary) {
	for _, s := range input.Logs {
		n.add(s.Requests == 0, "%s has no requests.", terminal.Escape(s.Name))
		n.add(s.Requests > 0 && s.OverLimit == s.Requests,
			"%s holds only refusals, real or shadow, which is Sluice's default, so the figures above are too low. "+
				"To record every request, set log: {access: all}.", terminal.Escape(s.Name))
	}
	n.add(input.Late > 0, "%s came more than five minutes out of order. Each was replayed at the earliest time still open.",
		plural(input.Late, "request"))
	n.add(input.Jumps > 0, "The log goes back in time in %s, and the limits start afresh there. "+
		"Name the files one by one, rather than joining them, to have them put in order.", plural(input.Jumps, "place"))
}

func (n *noteList) onRequests(e *engine) {
	config, d := e.table.Config(), e.gaps
	byHost := slices.ContainsFunc(config.Routes, func(r policy.Route) bool { return r.Host != "" })
	n.add(byHost && d.hostless > 0, "The log names no host for %s, so routes with a host could not match. Give one with --host.",
		plural(d.hostless, "request"))
	n.add(d.viaProxy > 0, "The address of %s is in trusted_proxies. A log has no forwarding headers, so the proxy counts as one client.",
		plural(d.viaProxy, "request"))
	byKey := slices.ContainsFunc(config.Routes, func(r policy.Route) bool { return r.APIKey >= route.KeyOptional })
	n.add(byKey && d.keyed+d.unknownKeys == 0, "The log shows no API key, so every request was replayed without one. "+
		"Sluice's own JSON log records key ids.")
	n.add(d.unknownKeys > 0, "The key id of %s is unknown, or of no use on its route, and was left out.", plural(d.unknownKeys, "request"))
	n.add(!d.subsecond, "The log's times are whole seconds, so the requests of one second arrive together. "+
		"That can overstate refusals and bursts, by up to a second's worth of the rate.")
}

func (n *noteList) onLimit(t *limitStats, d logGaps) {
	name := title(t.rule.Limit.Name(), t.plan)
	n.add(!t.simulated, "%s is left out: a concurrency limit depends on which requests overlap, and a log does not show that.", name)
	if t.requests == 0 {
		return
	}
	var missing []string
	for _, place := range t.rule.Per.Places() {
		switch _, inTarget := place.(request.Parameter); {
		case strings.EqualFold(place.String(), "header:Host"):
			n.add(d.hostless > 0, "%s is per host, and the log names none for %s. The client's address stands in, unless you give one with --host.",
				name, plural(d.hostless, "request"))
		case !inTarget:
			missing = append(missing, place.String())
		}
	}
	n.add(len(missing) > 0, "%s is per %s, which a log does not hold. The client's address stands in for the value.",
		name, strings.Join(missing, " and "))
	spec := t.rule.Limit.Spec()
	n.add(spec.Initial != nil && *spec.Initial < spec.Burst,
		"The smallest bursts of %s are for a bucket that starts full, without its initial setting.", name)
}

func (n *noteList) onEstimates(report *Report) {
	clients, refused := report.ClientsEstimated, false
	for _, l := range report.Limits {
		clients, refused = clients || l.ClientsEstimated, refused || l.RefusedEstimated
	}
	n.add(clients, "There are too many clients to remember them all, so figures about clients are estimates: "+
		"their number is good to about 1%%, the bursts for 99%% and 99.9%% rest on it, and a client's own requests may be undercounted. "+
		"This affects neither the totals of requests nor the burst for all clients.")
	n.add(refused, "So many clients were refused that the lists of those hit hardest may miss some refusals, or a client.")
}
