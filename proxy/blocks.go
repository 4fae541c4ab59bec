package proxy

import (
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// blocks holds the operator's temporary blocks.
type blocks struct {
	networks atomic.Pointer[identity.Networks] // nil until the first SetBlocks
}

func (b *blocks) contain(addr netip.Addr) bool {
	networks := b.networks.Load()
	return networks != nil && networks.Contains(addr)
}

// SetBlocks replaces the networks that are blocked besides those of the config,
// and ends the running requests from them.
func (p *Proxy) SetBlocks(networks identity.Networks) {
	p.blocks.networks.Store(&networks)
	if config := p.config.Load(); config != nil && networks.Len() > 0 {
		p.endBlocked(config.Table)
	}
}

// endBlocked ends the running requests that the table or the operator blocks. The caller has
// already put the block in force. A request is listed before it looks at the blocks,
// so it is either found here or refused there.
func (p *Proxy) endBlocked(table *policy.Table) {
	p.running.end(func(r *http.Request) bool {
		described := request.From(r, time.Now())
		return p.blocks.contain(table.Addresses().Identify(&described).Addr) || table.Blocks(&described)
	})
}
