package proxy

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"sluice/proxy/challenge"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// Header names, in net/http's canonical form.
const (
	headerForwarded       = "Forwarded"
	headerForwardedFor    = "X-Forwarded-For"
	headerForwardedHost   = "X-Forwarded-Host"
	headerForwardedProto  = "X-Forwarded-Proto"
	headerForwardedPrefix = "X-Forwarded-Prefix"
	headerRealIP          = "X-Real-Ip"
	headerKeyID           = "X-Sluice-Key-Id"
	headerPlan            = "X-Sluice-Plan"
)

// outgoingHeaders edits the headers of one request for its backend.
type outgoingHeaders struct {
	in       *http.Request
	match    *policy.Match
	peer     netip.Addr
	ipHeader string
}

// EditHeader removes what the client may not claim, and tells the backend who is
// asking. It runs after the headers named in Connection are gone, so a client
// cannot have these removed.
func (o *outgoingHeaders) EditHeader(out http.Header) {
	for name := range out {
		if o.forged(name) {
			delete(out, name)
		}
	}
	removePass(out)
	if slices.ContainsFunc(o.match.Charges, func(c policy.Charge) bool { return c.ReadsBody() }) {
		out.Set("Accept-Encoding", "identity")
	}
	if prefix := o.match.Routing.StrippedPrefix(); prefix != "" {
		// What is still there is a trusted proxy's, which has stripped a prefix of its own.
		out[headerForwardedPrefix] = []string{strings.TrimRight(out.Get(headerForwardedPrefix), "/") + prefix}
	}
	o.setClient(out)
}

func removePass(out http.Header) {
	if lines := out["Cookie"]; lines != nil {
		if out["Cookie"] = challenge.WithoutPass(lines); len(out["Cookie"]) == 0 {
			delete(out, "Cookie")
		}
	}
}

func (o *outgoingHeaders) setClient(out http.Header) {
	client, in := &o.match.Client, o.in.Header
	addr := string(client.Address)
	if !client.Addr.Is4() {
		addr = client.Addr.String()
	}
	chain, host, scheme := addr, o.in.Host, "http"
	if o.in.TLS != nil {
		scheme = "https"
	}
	if client.ViaProxy {
		chain = identity.PlainAddr(o.peer).String()
		if earlier := strings.Join(in[headerForwardedFor], ", "); earlier != "" {
			chain = earlier + ", " + chain
		} else if chain != addr {
			chain = addr + ", " + chain
		}
		host = cmp.Or(strings.Join(in[headerForwardedHost], ", "), client.Forwarded("host"), host)
		scheme = cmp.Or(strings.Join(in[headerForwardedProto], ", "), client.Forwarded("proto"), scheme)
		if lines := in[headerForwarded]; lines != nil {
			out[headerForwarded] = lines
		}
	}

	// These may still be read after the request is over, so they are not pooled.
	v := []string{chain, addr, scheme, host, string(client.KeyID), o.match.Plan}
	for i, name := range [...]string{headerForwardedFor, headerRealIP, headerForwardedProto, headerForwardedHost, headerKeyID, headerPlan} {
		if v[i] != "" {
			out[name] = v[i : i+1 : i+1]
		}
	}
}

// forged reports whether a request header speaks for Sluice, or for a proxy
// that did not send it. Proxies use dashes, so another spelling is a client's
// even when a trusted one passes it on.
func (o *outgoingHeaders) forged(name string) bool {
	if request.HeaderHasPrefix(name, "X-Sluice-") {
		return true
	}
	forwarding := request.HeaderHasPrefix(name, "X-Forwarded-") || request.SameHeader(name, headerRealIP) ||
		request.SameHeader(name, headerForwarded) || request.SameHeader(name, o.ipHeader)
	return forwarding && (!o.match.Client.ViaProxy || name != o.ipHeader && request.Respelled(name))
}
