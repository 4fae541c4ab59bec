package proxy

import (
	"net/http"
	"slices"
	"strings"

	"sluice/limit"
)

// Match finds a request's route, client and charges. It depends on nothing but
// the table and r, and reuses m's memory.
func (t *Table) Match(r *Request, m *Match) {
	m.reset()
	t.clients.identify(r, m)
	var hasPath bool
	m.target, hasPath = originForm(r.Target)
	path, query, _ := strings.Cut(m.target, "?")
	method := strings.ToUpper(r.Method)
	tunnel := method == http.MethodConnect
	if r.Method == http.MethodOptions {
		if asked := preflightMethod(r); asked != "" {
			method, m.preflight = asked, true
		}
	}

	s := &m.search
	switch {
	case t.clients.block.contains(m.Addr):
		m.Verdict = Blocked
		return
	case tunnel || !hasPath || !s.path.read(path) || !s.run(&t.index, r.Host, method, query):
		m.Verdict = BadPath
		return
	}
	binding, mode := m.choose(path, query)
	if (method == http.MethodGet || method == http.MethodHead) && s.path.equals(t.usagePath) {
		m.Verdict, mode = Usage, KeyRequired
	} else if m.route == nil {
		m.Verdict = NoRoute
		return
	}
	plan := t.authorize(r, m, mode)
	if m.Exempt = t.clients.exempt.contains(m.Addr); !m.Exempt {
		m.chargeAll(r, binding, plan)
	}
}

// preflightMethod returns the method that an OPTIONS request asks about, if it
// is a CORS preflight. A preflight needs no key, so a request that could make
// a backend do more than answer OPTIONS is not one.
func preflightMethod(r *Request) string {
	asked := r.Header["Access-Control-Request-Method"]
	if len(asked) != 1 || r.HasBody || first(r.Header["Origin"]) == "" {
		return ""
	}
	for name, values := range r.Header {
		if name == "Content-Length" && first(values) != "0" ||
			slices.ContainsFunc(notInPreflights, func(other string) bool { return sameHeader(name, other) }) {
			return ""
		}
	}
	return strings.ToUpper(asked[0])
}

var notInPreflights = []string{"Transfer-Encoding", "Upgrade", "X-Http-Method", "X-Http-Method-Override", "X-Method-Override"}

// choose picks the route from those found. It returns the routes whose limits
// bind the request, and what they make of API keys. When backends could differ
// on which route is meant, all that were found bind it.
func (m *Match) choose(path, query string) (binding []*route, mode KeyMode) {
	found := m.search.found
	matches := func(r *route) bool {
		_, ok := m.search.path.cut(r.segments)
		return ok && (r.Query == "" || hasParameter(query, r.Query))
	}
	chosen := slices.IndexFunc(found, matches)
	if chosen < 0 {
		return nil, KeyNone
	}
	m.route, m.Route = found[chosen], found[chosen].Route
	certain := chosen == 0 && m.route.matchesAsSent(path) && !slices.ContainsFunc(found[1:], m.route.tiesWith)
	for _, r := range found {
		mode = max(mode, r.APIKey)
		if certain && r.APIKey != KeyInherit && (r == m.route || matches(r)) {
			break
		}
	}
	if certain {
		return found[:1], mode
	}
	return found, mode
}

// authorize looks for a key where the mode asks for one, and returns the request's plan.
func (t *Table) authorize(r *Request, m *Match, mode KeyMode) *plan {
	if mode < KeyOptional || m.preflight {
		return noPlan
	}
	plan := t.anonymous
	if key := t.keys.find(r, m.query()); key != nil {
		m.KeyID, plan = key.ID, t.plan(key.Plan)
	} else if mode == KeyRequired {
		m.Verdict = NeedsKey
	}
	m.Plan = plan.name
	return plan
}

// usageRoute stands in for a route when none covers usage_path.
var usageRoute = []*route{{Route: &Route{}}}

func (m *Match) chargeAll(req *Request, binding []*route, plan *plan) {
	if binding == nil {
		binding = usageRoute
	}
	for _, route := range binding {
		for _, r := range route.rules {
			m.charge(req, plan.resize(r), route)
		}
		for _, r := range plan.rules {
			m.charge(req, r, route)
		}
		if len(m.Charges) > limit.MaxCharges { // a path built to meet very many routes
			m.reset()
			m.Verdict = BadPath
			return
		}
	}
}

// charge adds a rule's bucket, or raises the cost of one that is there.
func (m *Match) charge(req *Request, r *rule, route *route) {
	if r.quota && (m.preflight || m.Verdict != Forward) {
		return
	}
	// With a second source, a key's holder could make any number of metered buckets.
	c := limit.Charge{Limit: r.Limit, Cost: 1, Metered: r.perKey && len(r.sources) == 1 && m.KeyID != ""}
	if !r.flat {
		// An odd spelling can pair a plan with a costly route that it was never sized for.
		c.Cost = min(max(route.Cost, 1), r.Limit.Capacity())
	}
	if r.perRoute {
		c.Scope = route.Name
	}
	for i, other := range m.rules {
		earlier := &m.Charges[i]
		if other.name == r.name && earlier.Scope == c.Scope {
			earlier.Cost = max(earlier.Cost, c.Cost)
			return
		}
		if other.who == r.who {
			c.Client = earlier.Client
		}
	}
	if c.Client == "" {
		c.Client = r.client(req, m)
	}
	m.Charges, m.Rules, m.rules = append(m.Charges, c), append(m.Rules, r.Rule), append(m.rules, r)
}

func (m *Match) query() string {
	_, query, _ := strings.Cut(m.target, "?")
	return query
}

// BackendTarget returns the request target that a backend gets, for a Match
// whose Verdict is Forward.
func (m *Match) BackendTarget() string {
	if m.route.StripPrefix {
		return m.search.path.strip(m.target, m.route.segments)
	}
	return m.target
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
