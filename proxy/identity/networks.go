package identity

import (
	"net/netip"
	"slices"
)

// Networks is sorted networks, none inside another, so that one binary
// search decides membership.
type Networks []netip.Prefix

// NewNetworks returns the set of the addresses in the networks.
func NewNetworks(networks []netip.Prefix) Networks {
	sorted := make([]netip.Prefix, len(networks))
	for i, p := range networks {
		sorted[i] = PlainNetwork(p)
	}
	slices.SortFunc(sorted, netip.Prefix.Compare) // by address, then the wider first
	var set Networks
	for _, p := range sorted {
		if len(set) == 0 || !set[len(set)-1].Contains(p.Addr()) {
			set = append(set, p)
		}
	}
	return set
}

// Contains reports whether a plain address is in the set.
func (s Networks) Contains(addr netip.Addr) bool {
	i, found := slices.BinarySearchFunc(s, addr, func(p netip.Prefix, a netip.Addr) int { return p.Addr().Compare(a) })
	return found || i > 0 && s[i-1].Contains(addr)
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
