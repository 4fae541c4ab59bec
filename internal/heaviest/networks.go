package heaviest

import (
	"net/netip"
	"slices"
	"time"
)

// These are the sizes of networks, in bytes of an address: /16 and /24, and /32 and /48 for IPv6.
const (
	wideIPv4, narrowIPv4 = 2, 3
	wideIPv6, narrowIPv6 = 4, 6
)

// Networks counts the load of networks. It is not safe for concurrent use.
type Networks struct {
	// The names in these are the leading bytes of addresses.
	wide, narrow *Summary
	total        [2]float64 // by Order
}

// NewNetworks is like New.
func NewNetworks(size int) *Networks { return &Networks{wide: New(size), narrow: New(size)} }

// Add counts one request from an address.
func (n *Networks) Add(addr netip.Addr, took time.Duration) {
	n.total[ByRequests]++
	n.total[ByTime] += float64(max(0, took))
	bytes := addr.As16()
	if addr.Unmap().Is4() {
		n.wide.Add(string(bytes[12:12+wideIPv4]), took)
		n.narrow.Add(string(bytes[12:12+narrowIPv4]), took)
	} else if addr.IsValid() {
		n.wide.Add(string(bytes[:wideIPv6]), took)
		n.narrow.Add(string(bytes[:narrowIPv6]), took)
	}
}

// Top returns up to count of the heaviest networks, named in CIDR form. Each is a
// /16 (IPv6: /32), unless one /24 (/48) in it has nine tenths of its load and so takes
// its place. A /24 with over a tenth of all the load is listed even beside its /16.
func (n *Networks) Top(count int, order Order) []Item {
	top := n.wide.Top(count, order)
	for hash, c := range n.narrow.tables[order].all {
		wide := c.name[:wideIPv4]
		if len(c.name) == narrowIPv6 {
			wide = c.name[:wideIPv6]
		}
		i := slices.IndexFunc(top, func(item Item) bool { return item.Name == string(wide) })
		if i < 0 {
			continue
		}
		item := n.narrow.figures(hash)
		item.Name = string(c.name)
		if load := order.Of(top[i]); order.Of(item) >= load-load/10 {
			top[i] = item
		} else if float64(order.Of(item)) > n.total[order]/10 {
			top = append(top, item)
		}
	}
	for i := range top {
		top[i].Name = cidr(top[i].Name)
	}
	slices.SortFunc(top, order.Compare)
	return top[:min(count, len(top))]
}

// cidr names the network whose addresses start with the given bytes.
func cidr(leading string) string {
	var bytes [16]byte
	copy(bytes[:], leading)
	addr := netip.AddrFrom16(bytes)
	if len(leading) <= narrowIPv4 {
		addr = netip.AddrFrom4([4]byte(bytes[:]))
	}
	return netip.PrefixFrom(addr, 8*len(leading)).String()
}
