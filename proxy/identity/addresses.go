package identity

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"sluice/proxy/request"
)

// AddressConfig says how a request's address is found.
type AddressConfig struct {
	TrustedProxies []netip.Prefix
	IPHeader       string // "" means X-Forwarded-For
	IPv6Prefix     int    // 0 means 64
	Geo            Geo
}

// Addresses finds the address of a request's client.
type Addresses struct {
	trusted  Networks
	header   string
	ipv6Bits int
	geo      Geo
}

// NewAddresses prepares a config.
func NewAddresses(c AddressConfig) *Addresses {
	return &Addresses{
		trusted:  NewNetworks(c.TrustedProxies),
		header:   http.CanonicalHeaderKey(cmp.Or(c.IPHeader, "X-Forwarded-For")),
		ipv6Bits: cmp.Or(c.IPv6Prefix, 64),
		geo:      c.Geo,
	}
}

// Header is the canonical name of the header in which trusted proxies give the address.
func (a *Addresses) Header() string { return a.header }

// Trusts reports whether a plain address is a trusted proxy's.
func (a *Addresses) Trusts(addr netip.Addr) bool { return a.trusted.Contains(addr) }

// Identify returns the client that sent the request, as far as its address tells.
func (a *Addresses) Identify(r *request.Request) Client {
	c := Client{Addr: PlainAddr(r.Peer)}
	if c.ViaProxy = a.Trusts(c.Addr); c.ViaProxy {
		a.readHeader(r.Header[a.header], &c)
	}
	c.Address, c.geo = a.Group(c.Addr), &a.geo
	return c
}

// At returns the client that has a plain address and nothing else.
func (a *Addresses) At(addr netip.Addr) Client {
	return Client{Addr: addr, Address: a.Group(addr), geo: &a.geo}
}

// readHeader reads the header from the right for as long as a trusted proxy wrote
// it. An entry that is no address ends the search at the proxy that wrote it,
// since whatever stands before it may be the client's invention.
func (a *Addresses) readHeader(lines []string, c *Client) {
	for _, line := range slices.Backward(lines) {
		for line != "" {
			var element string
			if line, element = cutLast(line, ','); element == "" {
				continue
			}
			text := element
			if a.header == "Forwarded" {
				text = forwardedParameter(element, "for")
			}
			addr, ok := ParseAddr(text)
			if !ok {
				return
			}
			if c.Addr, c.element = addr, element; !a.Trusts(addr) {
				return
			}
		}
	}
}

// Group returns the Address that a plain address counts as.
func (a *Addresses) Group(addr netip.Addr) Address {
	if !addr.Is6() || a.ipv6Bits == 128 {
		return Address(addr.String())
	}
	var text [48]byte
	return Address(netip.PrefixFrom(addr, a.ipv6Bits).Masked().AppendTo(text[:0]))
}

// PlainAddr returns an address without its zone, and as IPv4 if it is IPv4-mapped.
func PlainAddr(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }

// ParseAddr reads an address that may have brackets, a port or a zone.
func ParseAddr(text string) (netip.Addr, bool) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		text, _, _ = strings.Cut(inner, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	text, _, _ = strings.Cut(text, "%")
	addr, err := netip.ParseAddr(text)
	return addr.Unmap(), err == nil
}
