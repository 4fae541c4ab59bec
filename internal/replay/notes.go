package replay

import (
	"fmt"
	"slices"
	"strings"

	"sluice/internal/replay/accesslog"
	"sluice/internal/terminal"
	"sluice/proxy/policy"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
	"sluice/proxy/route"
)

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
		n.onLimit(t, &e.gaps)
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
	config, d := e.table.Config(), &e.gaps
	byHost := slices.ContainsFunc(config.Routes, func(r policy.Route) bool { return r.Host != "" })
	n.add(byHost && d.hostless > 0, "The log names no host for %s, so routes with a host could not match. Give one with --host.",
		plural(d.hostless, "request"))
	n.add(d.viaProxy > 0, "The address of %s is in trusted_proxies. The log does not give the address behind it, so the proxy counts "+
		"as one client. If the lines hold the forwarding header, name it with --format.", plural(d.viaProxy, "request"))
	n.add(d.listed > 0, "The log gives a list of addresses for %s. The last one counts as the client, since it is not in trusted_proxies.",
		plural(d.listed, "request"))
	n.onConditions("clients.block or clients.exempt", clientPlaces(&config.Clients), d)
	byKey := slices.ContainsFunc(config.Routes, func(r policy.Route) bool { return r.APIKey >= route.KeyOptional })
	n.add(byKey && d.keyed+d.unknownKeys == 0, "The log shows no API key, so every request was replayed without one. "+
		"Sluice's own JSON log records key ids.")
	n.add(d.unknownKeys > 0, "The key id of %s is unknown, or of no use on its route, and was left out.", plural(d.unknownKeys, "request"))
	n.add(d.unstored > 0, "The key id of %s is no stored customer's, so it was taken for a JWT's, on jwt.default_plan. "+
		"The plan that a token claimed is not replayed.", plural(d.unstored, "request"))
	n.add(e.totals.NoPlan > 0, "The config lacks the customer's plan for %s, which would get 503.", plural(e.totals.NoPlan, "request"))
	n.add(!d.subsecond, "The log's times are whole seconds, so the requests of one second arrive together. "+
		"That alone can overstate refusals and bursts by up to a second's worth of the rate.")
	n.add(d.mayBeEnd > 0, "The log gives no duration for %s. Apache logs when a request arrived, but nginx and IIS log when it ended. "+
		"In their logs, requests that a slow backend held up seem to arrive together, so refusals and bursts can be far too high. "+
		"To avoid that, log $request_time or time-taken.", plural(d.mayBeEnd, "request"))
}

func (n *noteList) onLimit(t *limitStats, d *logGaps) {
	rule, name := t.rule, title(t.rule.Name, t.plan)
	if !t.simulated {
		n.add(true, "%s is left out: a concurrency limit depends on which requests overlap, and a log does not show that.", name)
		return
	}
	n.onConditions(name, append(condition.Places(rule.When), condition.Places(rule.Unless)...), d)
	if t.requests == 0 {
		return
	}
	n.onPer(name, rule.Per, d)
	n.add(!d.anyStatus && len(rule.CountOn)+len(rule.RefundOn) > 0, "%s depends on the response's status, which the log does not hold.", name)
	if t.unmeasured > 0 {
		n.add(true, "%s takes its cost from %s, which the log does not give for %s. Each was charged its route's cost.",
			name, rule.CostFrom, plural(t.unmeasured, "request"))
	}
	n.add(rule.Challenge && t.refused > 0, "%s has a challenge, which cannot be replayed. Its refusals include browsers that would have solved it.", name)
	spec := rule.Limit.Spec()
	n.add(spec.Initial != nil && *spec.Initial < spec.Burst,
		"The smallest bursts of %s are for a bucket that starts full, without its initial setting.", name)
}

// onConditions is about the conditions of a limit or a list of clients, which read the given places.
func (n *noteList) onConditions(owner string, places []request.Place, d *logGaps) {
	missing := d.missing(places)
	n.add(len(missing) > 0, "A condition of %s reads %s, which the log does not hold. Every request was tested without it.",
		owner, strings.Join(missing, " and "))
	n.add(d.hostless > 0 && slices.ContainsFunc(places, isHost),
		"A condition of %s reads the host, and the log names none for %s. Give one with --host.", owner, plural(d.hostless, "request"))
}

func (n *noteList) onPer(name string, per policy.Per, d *logGaps) {
	n.add(d.hostless > 0 && slices.ContainsFunc(per.Places(), isHost),
		"%s is per host, and the log names none for %s. The client's address stands in, unless you give one with --host.",
		name, plural(d.hostless, "request"))
	missing := d.missing(per.Places())
	for _, source := range per.Names() {
		if strings.HasPrefix(source, "body:") {
			missing = append(missing, source)
		}
	}
	n.add(len(missing) > 0, "%s is per %s, which the log does not hold. The client's address stands in for the value.",
		name, strings.Join(missing, " and "))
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
