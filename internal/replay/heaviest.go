package replay

import (
	"net/netip"
	"slices"
	"time"

	"sluice/internal/heaviest"
	"sluice/internal/replay/accesslog"
)

const (
	trackedNames     = 1 << 12 // networks of each size, and agents
	listedByRequests = 10
	listedByTime     = 5
)

// Heaviest says who sent the requests, whether or not a limit touches them. Each
// list has those with the most requests and those with the most backend time.
type Heaviest struct {
	BackendMS int64  `json:"backend_ms"` // of all requests whose line has a duration
	Networks  []Load `json:"networks"`
	Agents    []Load `json:"agents"` // empty if the log has no User-Agent
}

// A Load is the share of one network or User-Agent.
type Load struct {
	Name      string `json:"name"` // empty for the requests that have no User-Agent
	Requests  int64  `json:"requests"`
	BackendMS int64  `json:"backend_ms"`
	Estimated bool   `json:"estimated"` // the figures may be too low
}

// loadStats keep the figures for Heaviest.
type loadStats struct {
	networks    *heaviest.Networks
	agents      *heaviest.Summary
	anyAgent    bool
	backendTime int64 // in microseconds, since a Duration could overflow
}

func newLoadStats() loadStats {
	return loadStats{networks: heaviest.NewNetworks(trackedNames), agents: heaviest.New(trackedNames)}
}

// count records a request from the client at addr.
func (s *loadStats) count(in *accesslog.Entry, addr netip.Addr) {
	took, agent := max(0, in.Duration), in.Header("User-Agent")
	s.backendTime += took.Microseconds()
	if in.Name == "" {
		s.networks.Add(addr, took)
	}
	s.agents.Add(agent, took)
	s.anyAgent = s.anyAgent || agent != ""
}

func (s *loadStats) report() Heaviest {
	h := Heaviest{BackendMS: (s.backendTime + 500) / 1000, Networks: listLoads(s.networks.Top), Agents: []Load{}}
	if s.anyAgent {
		h.Agents = listLoads(s.agents.Top)
	}
	return h
}

func listLoads(top func(n int, order heaviest.Order) []heaviest.Item) []Load {
	items := top(listedByRequests, heaviest.ByRequests)
	for _, slow := range top(listedByTime, heaviest.ByTime) {
		if !slices.ContainsFunc(items, func(item heaviest.Item) bool { return item.Name == slow.Name }) {
			items = append(items, slow)
		}
	}
	slices.SortFunc(items, heaviest.ByRequests.Compare)
	loads := []Load{}
	for _, item := range items {
		loads = append(loads, Load{item.Name, item.Requests, item.Time.Round(time.Millisecond).Milliseconds(), item.Estimated})
	}
	return loads
}
