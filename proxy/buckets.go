package proxy

import (
	"net/netip"
	"strings"

	"sluice/limit"
)

// Buckets returns every bucket that a client could own, at the sizes of its
// plan and with a cost of 1. The client is an address, a key's id, the value of
// a header, query parameter or cookie, or the Client of a charge. For a limit
// with several sources it is their values, with commas between them. The
// buckets that everyone shares belong to "global".
func (t *Table) Buckets(client string) []limit.Charge {
	own := t.anonymous
	for _, id := range append(strings.Split(client, partSeparator), client) {
		if key := t.keys.withID(id); key != nil {
			own = t.plan(key.Plan)
		}
	}
	owners := map[string][]string{}
	list := bucketList{table: t, owners: func(r *rule) []string {
		if _, ok := owners[r.who]; !ok {
			owners[r.who] = t.owners(r, client)
		}
		return owners[r.who]
	}}
	list.addPlan(own, func(*rule) bool { return true })
	list.addRoutes(own, func(*rule) bool { return true })
	for _, other := range t.config.Plans { // an address may have used any plan's key
		list.addPlan(t.plans[other.Name], func(r *rule) bool { return !r.perKey })
	}
	return list.charges
}

// keyBuckets returns the buckets that a key holder is shown: those of the plan,
// and of routes' limits that count by key. Shadow limits stay hidden.
func (t *Table) keyBuckets(r *Request, m *Match) []limit.Charge {
	own := t.plan(m.Plan)
	list := bucketList{table: t, owners: func(rule *rule) []string { return []string{rule.client(r, m)} }}
	list.addPlan(own, func(r *rule) bool { return !r.shadow })
	list.addRoutes(own, func(r *rule) bool { return r.perKey && !r.shadow })
	return list.charges
}

// owners returns the Clients of the charges that a text could stand for under a rule.
func (t *Table) owners(r *rule, text string) []string {
	if len(r.sources) == 0 || text == "" {
		if len(r.sources) == 0 && (text == "" || text == "global") {
			return []string{""}
		}
		return nil
	}
	parts := strings.SplitN(text, partSeparator, len(r.sources))
	var owners []string
	for i, source := range r.sources {
		// A lone address stands for every part, as it does for a request without the values.
		names := t.names(source, parts[min(i, len(parts)-1)])
		if i == 0 {
			owners = names
			continue
		}
		var longer []string
		for _, owner := range owners {
			for _, name := range names {
				longer = append(longer, owner+partSeparator+name)
			}
		}
		owners = longer
	}
	return owners
}

// names returns what a text could stand for under one source.
func (t *Table) names(source Source, text string) (names []string) {
	if source.Kind == FromAPIKey && t.keys.withID(text) != nil {
		return []string{text}
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		names = append(names, t.clients.group(plainAddr(network.Addr())))
	} else if addr, ok := ParseAddr(text); ok {
		names = append(names, t.clients.group(addr))
	}
	switch {
	case !source.named():
		return names
	case isHashed(text):
		return []string{text}
	default:
		return append(names, hashed(text))
	}
}

// A bucketList gathers buckets, each once, at the size that it first meets.
type bucketList struct {
	table   *Table
	owners  func(*rule) []string
	charges []limit.Charge
	seen    map[bucketName]bool
}

type bucketName struct{ limit, scope string }

func (l *bucketList) addPlan(p *plan, wanted func(*rule) bool) {
	for _, r := range p.rules {
		for _, route := range l.table.routes {
			if wanted(r) && route.APIKey != KeyNone {
				l.add(r, route)
				if !r.perRoute {
					break
				}
			}
		}
	}
}

func (l *bucketList) addRoutes(p *plan, wanted func(*rule) bool) {
	for _, route := range l.table.routes {
		for _, r := range route.rules {
			if wanted(r) {
				l.add(p.resize(r), route)
			}
		}
	}
}

func (l *bucketList) add(r *rule, route *route) {
	var scope string
	if r.perRoute {
		scope = route.Name
	}
	name := bucketName{r.name, scope}
	if l.seen[name] {
		return
	}
	if l.seen == nil {
		l.seen = map[bucketName]bool{}
	}
	l.seen[name] = true
	for _, owner := range l.owners(r) {
		l.charges = append(l.charges, limit.Charge{Limit: r.Limit, Client: owner, Scope: scope, Cost: 1})
	}
}
