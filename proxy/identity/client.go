// Package identity tells who sent a request: its address behind any trusted
// proxies, the network and country of that address, the customer whose API key it
// carries, and the pass that it has earned.
package identity

import (
	"net/netip"
	"strings"
)

// An Address is a client's address as it is counted: "192.0.2.7" or, for IPv6,
// a network such as "2001:db8::/64".
type Address string

// A KeyID names a customer. All of a customer's keys have the same one.
type KeyID string

// keyMark stands before an id that could be taken for an Address. Its no-break
// space cannot be part of an id, so no other id has the resulting name.
const keyMark = "key\u00a0"

// Name is the id in a form that no Address has. For nearly all ids that is the id itself.
func (id KeyID) Name() string {
	if strings.ContainsAny(string(id), ".:") {
		if _, err := ParseNetwork(string(id)); err == nil {
			return keyMark + string(id)
		}
	}
	return string(id)
}

// KeyIDNamed is the inverse of [KeyID.Name].
func KeyIDNamed(name string) KeyID { return KeyID(strings.TrimPrefix(name, keyMark)) }

// PassPrefix begins the name of every pass.
const PassPrefix = "pass:"

// A Pass shows that a client has solved a challenge.
type Pass struct {
	Name    string       // "" for none; no Address has this form
	Network netip.Prefix // where it was earned
}

// A Client is who sent a request.
type Client struct {
	Addr     netip.Addr // behind any trusted proxies
	Address  Address    // Addr as it is counted
	KeyID    KeyID      // "" without a valid key
	Pass     Pass
	ViaProxy bool // the peer is a trusted proxy

	element  string // the entry of the proxy's ip_header that gave Addr
	geo      *Geo
	location location
}

// Name is the name of the client's key id or, without one, its address.
func (c *Client) Name() string {
	if c.KeyID != "" {
		return c.KeyID.Name()
	}
	return string(c.Address)
}

// networkBits is the size of the networks that take turns at a backend.
const networkBits = 16

// Network is the /16 or IPv6 /32 of the client's address or, with a pass, the one where that was earned.
func (c *Client) Network() netip.Prefix {
	if c.Pass.Name != "" {
		return c.Pass.Network
	}
	return NetworkOf(c.Addr, networkBits)
}

// Forwarded returns a parameter of the client's entry in a trusted proxy's Forwarded header.
func (c *Client) Forwarded(name string) string { return forwardedParameter(c.element, name) }
