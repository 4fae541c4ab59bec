package metrics

import "sluice/proxy/policy"

// tableCounters are the counters of one table's routes and limits. The maps
// never change, so requests read them without a lock.
type tableCounters struct {
	table    *policy.Table
	routes   map[string]*routeCounters // the empty name is for requests without a route
	limits   map[string]*limitCounters
	backends map[string]*backendAnswers
}

// Follow makes the Monitor count by the routes and limits of whichever table
// the function returns. Call it once, before the first request or scrape.
func (m *Monitor) Follow(table func() *policy.Table) {
	m.table = table
	m.counters.Store(new(tableCounters).carryOver(table()))
}

// current returns the counters of the table in force, or nil before Follow.
func (m *Monitor) current() *tableCounters {
	c := m.counters.Load()
	if c == nil || c.table == m.table() {
		return c
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c = m.counters.Load(); c.table != m.table() {
		c = c.carryOver(m.table())
		m.counters.Store(c)
	}
	return c
}

// carryOver returns the counters for a new table. Routes and limits keep their
// counters by name, and the series of those that the table lacks disappear.
func (c *tableCounters) carryOver(table *policy.Table) *tableCounters {
	next := &tableCounters{table, map[string]*routeCounters{}, map[string]*limitCounters{}, map[string]*backendAnswers{}}
	keepOrCreate(next.routes, c.routes, "", newRouteCounters)
	for _, route := range table.Config().Routes {
		keepOrCreate(next.routes, c.routes, route.Name, newRouteCounters)
		keepOrCreate(next.backends, c.backends, route.Backend, func(string) *backendAnswers { return new(backendAnswers) })
	}
	for _, rule := range table.Config().Rules {
		keepOrCreate(next.limits, c.limits, rule.Limit.Name(), newLimitCounters)
	}
	return next
}

func keepOrCreate[T any](next, old map[string]*T, name string, create func(string) *T) {
	if next[name] = old[name]; next[name] == nil {
		next[name] = create(name)
	}
}

// route returns the counters of r. A request whose route a reload has removed
// counts with those that had none.
func (c *tableCounters) route(r *policy.Route) *routeCounters {
	if r != nil {
		if counters := c.routes[r.Name]; counters != nil {
			return counters
		}
	}
	return c.routes[""]
}
