package replay

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
	"sluice/limit"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// maxTrials bounds the requests, all of one second, that go to the script in one call.
const maxTrials = 256

// An engine decides requests that come in order, and counts the outcomes.
type engine struct {
	table     *policy.Table
	host      string
	simulator *limit.Simulator

	second, first, last int64 // Unix seconds
	step                int64 // the width of the timelines' slots
	request             request.Request
	headers             headerBuilder
	queue               [maxTrials]queuedRequest
	trials              [maxTrials]limit.Trial
	queued              int // how many of queue and trials are in use

	totals  Totals
	senders clientTable
	limits  []*limitStats
	statsOf map[*limit.Limit]*limitStats
	load    loadStats
	gaps    logGaps
}

func newEngine(table *policy.Table, host string, maxClients int) *engine {
	config := table.Config()
	e := &engine{
		table: table, host: host, simulator: limit.NewSimulator(),
		headers: newHeaderBuilder(table.Addresses().Header()), load: newLoadStats(),
		first: math.MaxInt64, senders: newClientTable(refillRate{}, maxClients), statsOf: map[*limit.Limit]*limitStats{},
	}
	for i := range e.queue {
		e.queue[i].boundCost = e.queue[i].realCost
	}
	add := func(rules []*policy.Rule, plan string) {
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
	e.gaps = newLogGaps(&config.Clients, e.limits)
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
	e.request = request.Request{
		Method: in.Method, Host: cmp.Or(in.Host, e.host), Target: in.Target, Header: e.headers.build(in),
		Peer: in.Addr, Time: time.UnixMicro(in.At), KeyID: in.KeyID, Masked: in.Flags.Has(logformat.Own),
	}
	client := e.table.Addresses().Identify(&e.request)
	e.load.count(in, client.Addr)
	switch {
	case in.Method == "":
		e.totals.countOther(policy.BadPath)
		return
	case in.Method == http.MethodOptions && in.Target == "*": // the server answers this itself, before any route
		e.totals.countAllowed(0, false)
		return
	}
	p := &e.queue[e.queued]
	p.at, p.status, p.name = in.At, in.Status, in.Name
	m := &p.match
	e.table.MatchFrom(client, &e.request, m)
	e.countGaps(in, m)
	m.Charges = slices.DeleteFunc(m.Charges, func(c policy.Charge) bool { return !e.statsFor(&c, m.Plan).simulated })
	if len(m.Charges) == 0 {
		e.count(p, &limit.Decision{Allowed: true})
		return
	}
	e.enqueue(p, in)
}

// enqueue makes the trial for a request, with the real costs that its line tells.
func (e *engine) enqueue(p *queuedRequest, in *accesslog.Entry) {
	m, trial := &p.match, &e.trials[e.queued]
	trial.Charges, trial.After, trial.Cost = m.Charges.AppendTo(trial.Charges[:0]), time.Duration(in.At%1e6)*time.Microsecond, nil
	for i := range m.Charges {
		c := &m.Charges[i]
		if c.Rule.CostFrom != nil && m.Verdict == policy.Forward {
			e.statsFor(c, m.Plan).costParts.measure(c, in)
		}
		if c.Measured || len(c.Rule.RefundOn) > 0 || len(c.Rule.CountOn) > 0 {
			trial.Cost = p.boundCost
		}
	}
	e.queued++
}

// statsFor returns the figures that a charge counts in. A size that the config does
// not list, such as that for preflights, counts under the limit that it comes from.
func (e *engine) statsFor(c *policy.Charge, plan string) *limitStats {
	if t := e.statsOf[c.Limit]; t != nil {
		return t
	}
	var found *limitStats
	for _, t := range e.limits {
		if t.rule.Name == c.Rule.Name && (found == nil || t.plan != "" && t.plan == plan) {
			found = t
		}
	}
	return found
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
	charges := p.match.Charges
	charges.SetStates(d.States)
	for i := range charges {
		t := e.statsFor(&charges[i], p.match.Plan)
		t.timeline.widen(e.step)
		t.count(p, i)
	}
	sender := e.senders.client(p.sender(), p.at)
	sender.requests++
	switch {
	case !d.Allowed:
		e.totals.Refused++
		sender.refused++
	case p.match.Verdict == policy.Forward, p.match.Verdict == policy.Usage:
		e.totals.countAllowed(d.Delay, charges.AnyRefused())
	default:
		e.totals.countOther(p.match.Verdict)
	}
}

func (e *engine) report() *Report {
	r := &Report{
		Totals: e.totals, Clients: e.senders.counts(), Heaviest: e.load.report(), Limits: []LimitReport{},
		From: time.Unix(e.first, 0).UTC(), To: time.Unix(e.last, 0).UTC(),
	}
	for _, t := range e.limits {
		if t.simulated {
			r.Limits = append(r.Limits, t.report(e.first, e.last))
		}
	}
	return r
}
