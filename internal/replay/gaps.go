package replay

import (
	"slices"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
	"sluice/proxy/policy"
	"sluice/proxy/policy/condition"
	"sluice/proxy/request"
)

// logGaps count the signs that a log lacks something that the config relies on.
type logGaps struct {
	subsecond   bool   // some time has a fraction of a second
	anyStatus   bool   // some request has a status
	mayBeEnd    int64  // requests whose time may be their end
	hostless    int64  // requests with no host
	viaProxy    int64  // requests whose address is a trusted proxy's
	listed      int64  // requests with a list of addresses, of which the last is not a trusted proxy's
	unknownKeys int64  // requests with a key id that is not valid now
	keyed       int64  // requests with a valid key
	unstored    int64  // those of them whose customer only a token can have named
	evictions   uint64 // by the simulators before the current one

	// unseen has the headers and cookies that the config reads, and that no request has had so far.
	unseen []request.Place
}

func newLogGaps(clients *policy.Clients, limits []*limitStats) logGaps {
	places := clientPlaces(clients)
	for _, t := range limits {
		places = append(places, t.rule.Places()...)
	}
	var g logGaps
	for _, place := range places {
		if _, inTarget := place.(request.Parameter); !inTarget && !isHost(place) && !slices.Contains(g.unseen, place) {
			g.unseen = append(g.unseen, place)
		}
	}
	return g
}

// clientPlaces returns what is read to block or exempt a client.
func clientPlaces(clients *policy.Clients) []request.Place {
	return append(condition.Places(clients.Block), condition.Places(clients.Exempt)...)
}

func isHost(place request.Place) bool {
	header, ok := place.(request.Header)
	return ok && header.Name == "Host"
}

// missing names those of the places that no request had.
func (g *logGaps) missing(places []request.Place) (names []string) {
	for _, place := range places {
		if slices.Contains(g.unseen, place) && !slices.Contains(names, place.String()) {
			names = append(names, place.String())
		}
	}
	return names
}

// countGaps counts what the log lacks for the request that was matched last.
func (e *engine) countGaps(in *accesslog.Entry, m *policy.Match) {
	r, g := &e.request, &e.gaps
	g.subsecond = g.subsecond || in.Flags.Has(logformat.Subsecond)
	g.anyStatus = g.anyStatus || in.Status != 0
	g.unseen = slices.DeleteFunc(g.unseen, func(place request.Place) bool { return place.Value(r) != "" })
	if in.Flags.Has(logformat.MayBeEnd) {
		g.mayBeEnd++
	}
	if r.Host == "" {
		g.hostless++
	}
	if e.table.Addresses().Trusts(m.Client.Addr) {
		g.viaProxy++
	} else if in.Forwarded != "" && m.Client.Addr == in.Addr {
		g.listed++
	}
	if m.Client.KeyID != "" {
		g.keyed++
		if _, stored := e.table.Config().APIKeys.Store.Customer(m.Client.KeyID); !stored {
			g.unstored++
		}
	} else if r.KeyID != "" {
		g.unknownKeys++
	}
}
