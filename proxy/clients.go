package proxy

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// clients is Clients prepared for lookups.
type clients struct {
	trusted, exempt, block addrSet
	header                 string // in canonical form
	ipv6Bits               int
}

func newClients(c Clients) clients {
	return clients{
		trusted:  newAddrSet(c.TrustedProxies),
		exempt:   newAddrSet(c.Exempt),
		block:    newAddrSet(c.Block),
		header:   http.CanonicalHeaderKey(cmp.Or(c.IPHeader, headerForwardedFor)),
		ipv6Bits: cmp.Or(c.IPv6Prefix, 64),
	}
}

// identify fills in who sent the request.
func (c *clients) identify(r *Request, m *Match) {
	m.Addr, m.element = plainAddr(r.Peer), ""
	if m.trusted = c.trusted.contains(m.Addr); m.trusted {
		c.follow(r.Header[c.header], m)
	}
	m.Client = c.group(m.Addr)
}

// follow reads the header from the right for as long as a trusted proxy wrote
// it. An entry that is no address ends the search at the proxy that wrote it,
// since whatever stands before it may be the client's invention.
func (c *clients) follow(lines []string, m *Match) {
	for _, line := range slices.Backward(lines) {
		for line != "" {
			var element string
			if line, element = cutLast(line, ','); element == "" {
				continue
			}
			text := element
			if c.header == headerForwarded {
				text = forwardedParameter(element, "for")
			}
			addr, ok := ParseAddr(text)
			if !ok {
				return
			}
			if m.Addr, m.element = addr, element; !c.trusted.contains(addr) {
				return
			}
		}
	}
}

// group names the client that owns an address.
func (c *clients) group(addr netip.Addr) string {
	if !addr.Is6() || c.ipv6Bits == 128 {
		return addr.String()
	}
	var text [48]byte
	return string(netip.PrefixFrom(addr, c.ipv6Bits).Masked().AppendTo(text[:0]))
}

func plainAddr(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }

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

// cutLast cuts a list at its last separator outside quotes. Reading from the
// right keeps a client's unclosed quote from swallowing what a proxy appended.
func cutLast(list string, separator byte) (rest, last string) {
	quoted := false
	for i := len(list) - 1; i >= 0; i-- {
		switch {
		case list[i] == separator && !quoted:
			return list[:i], strings.TrimSpace(list[i+1:])
		case list[i] == '"' && (!quoted || i == 0 || list[i-1] != '\\'):
			quoted = !quoted
		}
	}
	return "", strings.TrimSpace(list)
}

// forwardedParameter returns a parameter of one element of Forwarded (RFC 7239).
func forwardedParameter(element, name string) string {
	for element != "" {
		var pair string
		element, pair = cutLast(element, ';')
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}
