package replay

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"sluice/internal/replay/accesslog"
	"sluice/limit"
	"sluice/proxy"
)

// maxTrials bounds the requests, all of one second, that go to the script in one call.
const maxTrials = 256

// An engine decides requests that come in order, and counts the outcomes.
type engine struct {
	table     *proxy.Table
	host      string
	trusted   []netip.Prefix
	simulator *limit.Simulator

	second, first, last int64 // Unix seconds
	step                int64 // the width of the timelines' slots
	request             proxy.Request
	queue               [maxTrials]queuedRequest
	trials              [maxTrials]limit.Trial
	queued              int // how many of queue and trials are in use

	totals  Totals
	senders clientTable
	limits  []*limitStats
	statsOf map[*limit.Limit]*limitStats
	gaps    logGaps
}

func newEngine(table *proxy.Table, host string, maxClients int) *engine {
	config := table.Config()
	e := &engine{
		table: table, host: host, trusted: config.Clients.TrustedProxies, simulator: limit.NewSimulator(),
		first: math.MaxInt64, senders: newClientTable(refillRate{}, maxClients), statsOf: map[*limit.Limit]*limitStats{},
	}
	for i := range e.queue {
		e.queue[i].refund = e.queue[i].refunds
	}
	add := func(rules []*proxy.Rule, plan string) {
		for _, rule := range rules {
			if e.statsOf[rule.Limit] == nil {
				t := newLimitStats(rule, plan, maxClients)
				e.limits, e.statsOf[rule.Limit] = append(e.limits, t), t
			}
		}
	}
	add(config.Rules, "")
	for _, route := range config.Routes {
		add(route.Rules, "")
	}
	for _, plan := range config.Plans {
		add(plan.Rules, plan.Name)
	}
	return e
}

func (e *engine) replay(entries []accesslog.Entry) error {
	for len(entries) > 0 {
		e.advance(entries[0].At / 1e6)
		for len(entries) > 0 && entries[0].At/1e6 == e.second && e.queued < maxTrials {
			e.match(&entries[0])
			entries = entries[1:]
		}
		if err := e.decide(); err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) advance(second int64) {
	if second < e.second {
		// The log went back in time, so the limits start afresh.
		e.gaps.evictions += e.simulator.Evictions()
		e.simulator = limit.NewSimulator()
		for _, t := range e.limits {
			t.resetBuckets()
		}
	}
	e.second, e.first, e.last = second, min(e.first, second), max(e.last, second)
	e.step = slotWidth(e.first, e.last)
}

// match finds a request's charges and queues it, unless it has none.
func (e *engine) match(in *accesslog.Entry) {
	e.totals.Requests++
	if in.Method == "" {
		e.totals.countOther(proxy.BadPath)
		return
	}
	e.request = proxy.Request{
		Method: in.Method, Host: cmp.Or(in.Host, e.host), Target: in.Target,
		Peer: in.Addr, Time: time.UnixMicro(in.At), KeyID: in.KeyID, Masked: in.Masked,
	}
	p := &e.queue[e.queued]
	p.at, p.status, p.name = in.At, in.Status, in.Name
	m := &p.match
	e.table.Match(&e.request, m)
	e.countGaps(m)
	e.dropConcurrency(m)
	if len(m.Charges) == 0 {
		e.count(p, &limit.Decision{Allowed: true})
		return
	}
	trial := &e.trials[e.queued]
	trial.Charges, trial.After, trial.Refund = m.Charges, time.Duration(in.At%1e6)*time.Microsecond, nil
	if slices.ContainsFunc(m.Rules, func(r *proxy.Rule) bool { return len(r.RefundOn) > 0 }) {
		trial.Refund = p.refund
	}
	e.queued++
}

// dropConcurrency removes the limits that depend on how long requests last.
func (e *engine) dropConcurrency(m *proxy.Match) {
	kept := 0
	for i, rule := range m.Rules {
		if e.statsOf[rule.Limit].simulated {
			m.Charges[kept], m.Rules[kept] = m.Charges[i], rule
			kept++
		}
	}
	m.Charges, m.Rules = m.Charges[:kept], m.Rules[:kept]
}

func (e *engine) decide() error {
	if e.queued == 0 {
		return nil
	}
	trials := e.trials[:e.queued]
	e.queued = 0
	if err := e.simulator.Decide(time.Unix(e.second, 0), trials); err != nil {
		return fmt.Errorf("cannot decide the requests of %s: %w", time.Unix(e.second, 0).UTC().Format(time.RFC3339), err)
	}
	for i := range trials {
		e.count(&e.queue[i], &trials[i].Decision)
	}
	return nil
}

func (e *engine) count(p *queuedRequest, d *limit.Decision) {
	overLimit := false // over any limit, a shadow limit included
	for i, state := range d.States {
		t := e.statsOf[p.match.Rules[i].Limit]
		t.timeline.widen(e.step)
		t.count(p, i, d.States)
		overLimit = overLimit || state.Refused
	}
	sender := e.senders.client(p.sender(), p.at)
	sender.requests++
	switch {
	case !d.Allowed:
		e.totals.Refused++
		sender.refused++
	case p.match.Verdict == proxy.Forward, p.match.Verdict == proxy.Usage:
		e.totals.countAllowed(d.Delay, overLimit)
	default:
		e.totals.countOther(p.match.Verdict)
	}
}

func (e *engine) report() *Report {
	r := &Report{
		Totals: e.totals, Clients: e.senders.counts(), Limits: []LimitReport{},
		From: time.Unix(e.first, 0).UTC(), To: time.Unix(e.last, 0).UTC(),
	}
	for _, t := range e.limits {
		if t.simulated {
			r.Limits = append(r.Limits, t.report(e.first, e.last))
		}
	}
	return r
}
