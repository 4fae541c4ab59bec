package policy

import (
	"net/netip"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// byAddress is the source ip.
type byAddress struct{}

func (byAddress) String() string { return "ip" }

func (byAddress) Payer(_ *request.Request, client *identity.Client) string {
	return string(client.Address)
}

func (byAddress) Lookup(text string, t *Table) []string {
	if network, err := netip.ParsePrefix(text); err == nil {
		return []string{string(t.addresses.Group(identity.PlainAddr(network.Addr())))}
	}
	if addr, ok := identity.ParseAddr(text); ok {
		return []string{string(t.addresses.Group(addr))}
	}
	return nil
}

// byKey is the source api_key. It counts a request without a valid key by its address.
type byKey struct{}

func (byKey) String() string { return "api_key" }

func (byKey) Payer(_ *request.Request, client *identity.Client) string { return client.Name() }

func (byKey) Lookup(text string, t *Table) []string {
	if _, ok := t.keys.Customer(identity.KeyID(text)); ok {
		return []string{text}
	}
	return byAddress{}.Lookup(text, t)
}

// A sharedSource tells no clients apart.
type sharedSource string

const (
	global  sharedSource = "global"
	byRoute sharedSource = "route"
)

func (s sharedSource) String() string                                { return string(s) }
func (sharedSource) Payer(*request.Request, *identity.Client) string { return "" }
func (sharedSource) Lookup(string, *Table) []string                  { return nil }
