package proxy

import (
	"cmp"
	"net/http"
	"strings"

	"go.uber.org/zap"
)

// Header names, in net/http's canonical form.
const (
	headerForwarded      = "Forwarded"
	headerForwardedFor   = "X-Forwarded-For"
	headerForwardedHost  = "X-Forwarded-Host"
	headerForwardedProto = "X-Forwarded-Proto"
	headerRealIP         = "X-Real-Ip"
	headerKeyID          = "X-Sluice-Key-Id"
	headerPlan           = "X-Sluice-Plan"
)

// hintAfter is the number of untrusted requests with ip_header that suggests a
// proxy in front, rather than one client's forgery.
const hintAfter = 10

// Prepare removes what the client may not claim, and tells the backend who is
// asking. It runs after the headers named in Connection are gone, so a client
// cannot have these removed.
func (x *exchange) Prepare(out http.Header) {
	m, in := &x.match, x.r.Header
	for name := range out {
		if x.forged(name) {
			delete(out, name)
		}
	}
	addr := m.Client
	if !m.Addr.Is4() {
		addr = m.Addr.String()
	}
	chain, host, scheme := addr, x.r.Host, "http"
	if x.r.TLS != nil {
		scheme = "https"
	}
	if m.trusted {
		chain = plainAddr(x.request.Peer).String()
		if earlier := strings.Join(in[headerForwardedFor], ", "); earlier != "" {
			chain = earlier + ", " + chain
		} else if chain != addr {
			chain = addr + ", " + chain
		}
		host = cmp.Or(strings.Join(in[headerForwardedHost], ", "), forwardedParameter(m.element, "host"), host)
		scheme = cmp.Or(strings.Join(in[headerForwardedProto], ", "), forwardedParameter(m.element, "proto"), scheme)
		if lines := in[headerForwarded]; lines != nil {
			out[headerForwarded] = lines
		}
	} else if in[x.table.clients.header] != nil && x.proxy.untrusted.Add(1) == hintAfter {
		x.proxy.log.Warn("requests carry a forwarding header that is ignored: if a proxy stands in front, add it to clients.trusted_proxies, or all its clients share one address",
			zap.String("header", x.table.clients.header), zap.Stringer("peer", m.Addr))
	}

	// These may still be read after the request is over, so they are not pooled.
	v := []string{chain, addr, scheme, host, m.KeyID, m.Plan}
	for i, name := range [...]string{headerForwardedFor, headerRealIP, headerForwardedProto, headerForwardedHost, headerKeyID, headerPlan} {
		if v[i] != "" {
			out[name] = v[i : i+1 : i+1]
		}
	}
}

// forged reports whether a request header speaks for Sluice, or for a proxy
// that did not send it. Proxies use dashes, so another spelling is a client's
// even when a trusted one passes it on.
func (x *exchange) forged(name string) bool {
	if headerHasPrefix(name, "X-Sluice-") {
		return true
	}
	ipHeader := x.table.clients.header
	forwarding := headerHasPrefix(name, "X-Forwarded-") || sameHeader(name, headerRealIP) ||
		sameHeader(name, headerForwarded) || sameHeader(name, ipHeader)
	respelled := func(r rune) bool { return r != '-' && !alphanumeric(byte(r)) }
	return forwarding && (!x.match.trusted || name != ipHeader && strings.ContainsFunc(name, respelled))
}

// headerHasPrefix compares header names as CGI and its heirs do, to which all
// punctuation is an underscore.
func headerHasPrefix(name, prefix string) bool {
	if len(name) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if a, b := name[i], prefix[i]; lowerByte(a) != lowerByte(b) && (alphanumeric(a) || alphanumeric(b)) {
			return false
		}
	}
	return true
}

func sameHeader(a, b string) bool { return len(a) == len(b) && headerHasPrefix(a, b) }
