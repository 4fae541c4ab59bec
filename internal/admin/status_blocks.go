package admin

import (
	"slices"

	"sluice/internal/blocks"
	"sluice/internal/metrics"
	"sluice/proxy/identity"
)

// Blockable is a network or an address among the heaviest.
type Blockable struct {
	Name    string `json:"name"`
	Blocked bool   `json:"blocked"` // by a command or by the config
}

// blockables lists the heaviest names that a block can take, which leaves out customers' ids.
func blockables(o Options, h metrics.Heaviest) []Blockable {
	list := []Blockable{}
	for _, load := range slices.Concat(h.Networks.ByRequests, h.Networks.ByTime, h.Clients.ByRequests, h.Clients.ByTime) {
		network, err := identity.ParseNetwork(load.Name)
		if err == nil && !slices.ContainsFunc(list, func(b Blockable) bool { return b.Name == load.Name }) {
			list = append(list, Blockable{load.Name, len(o.Blocks.Covering(network)) > 0 || configBlocks(o.Proxy.Table(), network)})
		}
	}
	return list
}

// latestBlocks returns the newest blocks. Unlike GET /api/blocks, it never waits for Redis.
func latestBlocks(all []blocks.Block) []blocks.Block {
	const listed = 100
	return append([]blocks.Block{}, all[:min(len(all), listed)]...)
}
