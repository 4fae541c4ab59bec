package policy

import (
	"fmt"
	"strconv"
	"strings"

	"sluice/proxy/identity"
	"sluice/proxy/request"
)

// byNetwork is the source network. Its value is the bits of an IPv4 network.
type byNetwork int

const defaultNetwork byNetwork = 24

func parseNetwork(bits string) (Source, error) {
	if bits == "" {
		return defaultNetwork, nil
	}
	n, err := strconv.Atoi(strings.TrimPrefix(bits, "/"))
	if err != nil || n < 1 || n > 32 {
		return nil, fmt.Errorf("%q is not the size of an IPv4 network: write 1 to 32 bits, as in network:16", bits)
	}
	return byNetwork(n), nil
}

func (s byNetwork) String() string {
	if s == defaultNetwork {
		return "network"
	}
	return "network:" + strconv.Itoa(int(s))
}

func (s byNetwork) Payer(_ *request.Request, client *identity.Client) string {
	return identity.NetworkOf(client.Addr, int(s)).String()
}

// Lookup takes the network, or any address or smaller network in it.
func (s byNetwork) Lookup(text string, t *Table) []string {
	if client, bits, ok := t.clientAt(text); ok && bits >= identity.NetworkOf(client.Addr, int(s)).Bits() {
		return []string{s.Payer(nil, &client)}
	}
	return nil
}

// byASN is the source asn. It counts an address that the databases lack by its network.
type byASN struct{}

func (byASN) String() string { return "asn" }

func (byASN) Payer(_ *request.Request, client *identity.Client) string {
	if asn := client.ASN(); asn != 0 {
		return asn.String()
	}
	return defaultNetwork.Payer(nil, client)
}

func (s byASN) Lookup(text string, t *Table) []string {
	if asn, err := identity.ParseASN(text); err == nil && text[0] > '9' { // a bare number is likelier an id
		return []string{asn.String()}
	}
	return payerAt(s, text, t)
}

// byCountry is the source country. It counts an address that the databases lack by its network.
type byCountry struct{}

func (byCountry) String() string { return "country" }

func (byCountry) Payer(_ *request.Request, client *identity.Client) string {
	if country := client.Country(); country != "" {
		return country
	}
	return defaultNetwork.Payer(nil, client)
}

func (s byCountry) Lookup(text string, t *Table) []string {
	if country, err := identity.ParseCountry(text); err == nil {
		return []string{country}
	}
	return payerAt(s, text, t)
}

// payerAt returns what a source that reads only the address says of an address or a small network.
func payerAt(s Source, text string, t *Table) []string {
	if client, _, ok := t.clientAt(text); ok && defaultNetwork.Lookup(text, t) != nil {
		return []string{s.Payer(nil, &client)}
	}
	return nil
}

// clientAt reads an address or a network. It returns the client at its first address, and its size.
func (t *Table) clientAt(text string) (client identity.Client, bits int, ok bool) {
	if addr, ok := identity.ParseAddr(text); ok {
		return t.addresses.At(addr), addr.BitLen(), true
	}
	network, err := identity.ParseNetwork(text)
	return t.addresses.At(network.Addr()), network.Bits(), err == nil
}
