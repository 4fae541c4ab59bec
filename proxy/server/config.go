// Package server accepts clients' connections: TLS, HTTP/2, the PROXY protocol,
// the redirect to HTTPS, timeouts and draining. It charges every connection and
// request to one budget.
package server

import (
	"net"
	"net/netip"
	"slices"

	"sluice/proxy/server/budget"
	"sluice/proxy/server/certs"
)

// Config describes the listeners.
type Config struct {
	Listen string
	// RedirectFrom is the address, if any, that redirects plain HTTP to Listen.
	RedirectFrom string
	// ProxyProtocol reads a PROXY v1 or v2 header from peers in Trusted.
	ProxyProtocol bool
	Trusted       []netip.Prefix
	// TLS is nil for plain HTTP.
	TLS *certs.Config
	// ConnectionMemory is the budget's memory in bytes, or 0 for the default.
	ConnectionMemory int64
}

func (c *Config) memoryLimit() int64 {
	if c.ConnectionMemory > 0 {
		return c.ConnectionMemory
	}
	return budget.DefaultMemory()
}

// clientAt is the client that a connection from peer counts against.
func (c *Config) clientAt(peer net.Addr) budget.Client {
	addr := addrPortOf(peer).Addr().Unmap().WithZone("")
	trusted := slices.ContainsFunc(c.Trusted, func(p netip.Prefix) bool { return p.Contains(addr) })
	return budget.Client{Addr: addr, Trusted: trusted}
}

// addrPortOf returns the zero value for an address that is not TCP.
func addrPortOf(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp.AddrPort()
}
