package proxy

import (
	"net/netip"
	"sync/atomic"

	"sluice/proxy/identity"
)

// blocks holds the operator's temporary blocks.
type blocks struct {
	networks atomic.Pointer[identity.Networks] // nil until the first SetBlocks
}

func (b *blocks) contain(addr netip.Addr) bool {
	networks := b.networks.Load()
	return networks != nil && networks.Contains(addr)
}

// SetBlocks replaces the networks that are blocked besides those of the config.
func (p *Proxy) SetBlocks(networks identity.Networks) { p.blocks.networks.Store(&networks) }
