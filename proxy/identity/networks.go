package identity

import (
	"fmt"
	"net/netip"

	"github.com/gaissmai/bart"
)

// Networks is a set of addresses that never changes. The zero value is empty.
type Networks struct{ table *bart.Lite }

// NewNetworks returns the set of the addresses in the networks.
func NewNetworks(networks []netip.Prefix) Networks {
	if len(networks) == 0 {
		return Networks{}
	}
	table := new(bart.Lite)
	for _, p := range networks {
		table.Insert(PlainNetwork(p))
	}
	return Networks{table}
}

// Contains reports whether a plain address is in the set.
func (s Networks) Contains(addr netip.Addr) bool { return s.table != nil && s.table.Contains(addr) }

// Len counts the distinct networks that the set was made from.
func (s Networks) Len() int {
	if s.table == nil {
		return 0
	}
	return s.table.Size()
}

// ParseNetwork reads a CIDR, or an address as the network of just itself.
func ParseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if err != nil {
		var addr netip.Addr
		if addr, err = netip.ParseAddr(text); err != nil {
			return network, fmt.Errorf("%.60q is not an address or a network: write one such as 192.0.2.7, 10.0.0.0/8 or 2001:db8::/32", text)
		}
		network = netip.PrefixFrom(addr.WithZone(""), addr.BitLen())
	}
	return PlainNetwork(network), nil
}

// NetworkName is the inverse of ParseNetwork.
func NetworkName(network netip.Prefix) string {
	if network.IsSingleIP() {
		return network.Addr().String()
	}
	return network.String()
}

// NetworkOf returns the network of so many bits around a plain IPv4 address, and
// of twice as many around an IPv6 one.
func NetworkOf(addr netip.Addr, ipv4Bits int) netip.Prefix {
	if addr.Is6() {
		ipv4Bits *= 2
	}
	return netip.PrefixFrom(addr, ipv4Bits).Masked()
}

// PlainNetwork returns p in the form that clients' addresses are held against:
// without host bits, and as IPv4 if it is IPv4-mapped.
func PlainNetwork(p netip.Prefix) netip.Prefix {
	const mappedBits = 96
	if p.Addr().Is4In6() && p.Bits() >= mappedBits {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-mappedBits)
	}
	return p.Masked()
}
