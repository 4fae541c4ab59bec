package metrics

import (
	"maps"
	"net/netip"
	"slices"

	"sluice/internal/heaviest"
	"sluice/proxy/identity"
)

// loadListed is the length of each list in a Ranking.
const loadListed = 8

// Heaviest is who loaded this instance in about the last minute, admitted or not.
type Heaviest struct {
	Requests       int64   `json:"requests"`
	BackendSeconds float64 `json:"backend_seconds"`
	Networks       Ranking `json:"networks"`
	Clients        Ranking `json:"clients"` // addresses and customers' ids
	Agents         Ranking `json:"agents"`
	Paths          Ranking `json:"paths"` // without their queries
}

// A Ranking lists the heaviest names of one kind, the heaviest first.
type Ranking struct {
	ByRequests []Load `json:"by_requests"`
	ByTime     []Load `json:"by_time"`
}

// A Load is what one name sent. Among very many names the figures may be too low, but never too high.
type Load struct {
	Name           string  `json:"name"`
	Requests       int64   `json:"requests"`
	BackendSeconds float64 `json:"backend_seconds"`
}

func sumParts(parts []loadPart) (h Heaviest) {
	var networks, clients, agents, paths []ranked
	for _, p := range parts {
		h.Requests += p.requests
		h.BackendSeconds += p.backendTime.Seconds()
		networks, clients = append(networks, p.networks), append(clients, p.clients)
		agents, paths = append(agents, p.agents), append(paths, p.paths)
	}
	rank := func(parts []ranked, sum func([]ranked, heaviest.Order) itemSums) Ranking {
		return Ranking{sum(parts, heaviest.ByRequests).top(heaviest.ByRequests), sum(parts, heaviest.ByTime).top(heaviest.ByTime)}
	}
	h.Networks, h.Clients = rank(networks, sumNetworks), rank(clients, sumNames)
	h.Agents, h.Paths = rank(agents, sumNames), rank(paths, sumNames)
	return h
}

// itemSums are items by their names.
type itemSums map[string]heaviest.Item

func (s itemSums) add(name string, item heaviest.Item) {
	s[name] = heaviest.Item{Name: name, Requests: s[name].Requests + item.Requests, Time: s[name].Time + item.Time}
}

func (s itemSums) top(order heaviest.Order) []Load {
	items := slices.SortedFunc(maps.Values(s), order.Compare)
	loads := make([]Load, min(len(items), loadListed))
	for i := range loads {
		loads[i] = Load{items[i].Name, items[i].Requests, items[i].Time.Seconds()}
	}
	return loads
}

func sumNames(parts []ranked, order heaviest.Order) itemSums {
	sums := itemSums{}
	for _, part := range parts {
		for _, item := range part[order] {
			sums.add(item.Name, item)
		}
	}
	return sums
}

// sumNetworks allows for a part that lists a /24 in place of its /16. If another
// part lists that /16, the load of the /24 counts for it too.
func sumNetworks(parts []ranked, order heaviest.Order) itemSums {
	sums := sumNames(parts, order)
	for _, part := range parts {
		for _, item := range part[order] {
			wide := wideNetwork(item.Name)
			_, listed := sums[wide]
			if listed && !slices.ContainsFunc(part[order], func(other heaviest.Item) bool { return other.Name == wide }) {
				sums.add(wide, item)
			}
		}
	}
	return sums
}

// wideNetwork names the /16, or the IPv6 /32, that holds a network.
func wideNetwork(name string) string {
	network, _ := netip.ParsePrefix(name) // package heaviest wrote it
	return identity.NetworkOf(network.Addr(), 16).String()
}
