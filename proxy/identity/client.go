// Package identity tells who sent a request: its address behind any trusted
// proxies, and the customer whose API key it carries.
package identity

import "net/netip"

// An Address is a client's address as it is counted: "192.0.2.7" or, for IPv6,
// a network such as "2001:db8::/64".
type Address string

// A KeyID names a customer. All of a customer's keys have the same one.
type KeyID string

// A Client is who sent a request.
type Client struct {
	Addr     netip.Addr // behind any trusted proxies
	Address  Address    // Addr as it is counted
	KeyID    KeyID      // "" without a valid key
	ViaProxy bool       // the peer is a trusted proxy

	element string // the entry of the proxy's ip_header that gave Addr
}

// Name is the client's key id or, without one, its address.
func (c *Client) Name() string {
	if c.KeyID != "" {
		return string(c.KeyID)
	}
	return string(c.Address)
}

// Forwarded returns a parameter of the client's entry in a trusted proxy's Forwarded header.
func (c *Client) Forwarded(name string) string { return forwardedParameter(c.element, name) }
