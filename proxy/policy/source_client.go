package policy

import (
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
	client, bits, ok := t.clientAt(text)
	// A network that is wider than one client has no bucket here.
	if own, _ := identity.ParseNetwork(string(client.Address)); ok && bits >= own.Bits() {
		return []string{string(client.Address)}
	}
	return nil
}

// byKey is the source api_key. It counts a request without a valid key by its address.
type byKey struct{}

func (byKey) String() string { return "api_key" }

func (byKey) Payer(_ *request.Request, client *identity.Client) string { return client.Name() }

func (byKey) Lookup(text string, t *Table) []string {
	payers := byAddress{}.Lookup(text, t)
	if customer, ok := t.Customer(identity.KeyIDNamed(text)); ok {
		return append(payers, customer.ID.Name())
	}
	if t.mayHoldToken(text) {
		return append(payers, identity.KeyIDNamed(text).Name())
	}
	return payers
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
