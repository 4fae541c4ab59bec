// Package request reads the parts of an HTTP request. Backends disagree on how
// to read many of them, so it tells what any backend could take a part to be.
package request

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// A Request is what routing and limits need to know about a request. It may come
// from a client, from a log or from the command line.
type Request struct {
	Method string
	Host   string      // the only host that counts, even if Target has one
	Target string      // as on the request line: "/a?b", or an absolute URL
	Header http.Header // may be nil
	Peer   netip.Addr
	Time   time.Time
	// HasBody is for bodies that Header does not announce, as in HTTP/2.
	HasBody bool
	// Body is read only for a limit that counts by one of its fields. It may be nil.
	Body Body

	KeyID  string // for replay: act as if a valid key with this id was sent
	Masked bool   // for replay: Target is from Sluice's log, where per values are hashed and secrets are Withheld
}

// Withheld stands in a log or a description for a secret, of which not even a hash is shown.
const Withheld = "***"

// From describes a client's request that arrived at the given time.
func From(r *http.Request, arrived time.Time) Request {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // peers without an address share the zero one
	return Request{
		Method: r.Method, Host: r.Host, Target: r.RequestURI, Header: r.Header,
		Peer: peer.Addr(), Time: arrived, HasBody: r.ContentLength != 0,
	}
}

// Query returns what follows the target's question mark.
func (r *Request) Query() string {
	_, query, _ := strings.Cut(r.Target, "?")
	return query
}

// OriginForm returns the target's path and query. It reports false for a target
// that has no path, such as * or host:port, and for one that cannot stand on a
// request line: HTTP/2 lets a space through.
func (r *Request) OriginForm() (string, bool) {
	target := r.Target
	if strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return target, false
	}
	if strings.HasPrefix(target, "/") {
		return target, true
	}
	scheme, rest, _ := strings.Cut(target, "://")
	if rest == "" || !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https") {
		return target, false
	}
	switch i := strings.IndexAny(rest, "/?"); {
	case i < 0:
		return "/", true
	case rest[i] == '?':
		return "/" + rest[i:], true
	default:
		return rest[i:], true
	}
}

// PreflightMethod returns the method that a CORS preflight asks about, in upper
// case, or "" for any other request. A preflight needs no key, so a request that
// could make a backend do more than answer OPTIONS is not one.
func (r *Request) PreflightMethod() string {
	if r.Method != http.MethodOptions {
		return ""
	}
	asked := r.Header["Access-Control-Request-Method"]
	if len(asked) != 1 || r.HasBody || r.Header.Get("Origin") == "" {
		return ""
	}
	for name := range r.Header {
		if name == "Content-Length" && r.Header.Get(name) != "0" ||
			slices.ContainsFunc(notInPreflights, func(other string) bool { return SameHeader(name, other) }) {
			return ""
		}
	}
	return strings.ToUpper(asked[0])
}

// MethodOverrides are the headers by which some backends let a request name another method.
var MethodOverrides = []string{"X-Http-Method", "X-Http-Method-Override", "X-Method-Override"}

var notInPreflights = append([]string{"Transfer-Encoding", "Upgrade"}, MethodOverrides...)
