package backend

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

// signIn holds the backend connections of one client connection that has sent
// NTLM or Negotiate credentials. These schemes sign the connection in, not the
// request, so whoever else used it would act as that user.
type signIn struct {
	// client guards against a load balancer that sends several clients down
	// one connection.
	client   string
	endpoint *endpoint
	idle     http1.IdleConns
	unwatch  func() bool
}

var connectionSchemes = []string{"NTLM", "Negotiate", "Kerberos"}

func signsConnectionIn(h http.Header) bool { return hasConnectionScheme(h["Authorization"]) }

func hasConnectionScheme(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		line = strings.TrimLeft(line, " \t") // HTTP/2 can carry these, and net/http drops them
		return slices.ContainsFunc(connectionSchemes, func(scheme string) bool { return hasPrefixFold(line, scheme) })
	})
}

const maxIdleSignIns = 1024

// signIns holds the sign-ins of one pool.
type signIns struct {
	byConn     sync.Map    // a client connection's lifetime → *signIn
	used       atomic.Bool // false spares most pools the look-up
	challenged atomic.Bool // the backend has been seen to ask for a sign-in
	idleLimit  http1.IdleLimit
}

// maxIdle is how many signed-in connections may be idle. Any client can claim
// one with a header, and each may tie up a worker that max_in_flight counts on.
// So a backend under a cap keeps few until it shows that it uses such a scheme.
func (all *signIns) maxIdle(slots int) int {
	if slots > 0 && !all.challenged.Load() {
		return min(max(slots/4, 1), maxIdleSignIns)
	}
	return maxIdleSignIns
}

// noteChallenge looks at the answer to a request on a signed-in connection.
func (all *signIns) noteChallenge(h http.Header) {
	if hasConnectionScheme(h["Www-Authenticate"]) {
		all.challenged.Store(true)
	}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// find returns the sign-in that r continues, or nil.
func (all *signIns) find(r *http.Request, client string) *signIn {
	if !all.used.Load() {
		return nil
	}
	found, ok := all.byConn.Load(wire.Lifetime(r))
	if !ok {
		return nil
	}
	s := found.(*signIn)
	if s.client != client || s.endpoint.listed.Err() != nil {
		return nil
	}
	return s
}

// begin ties the client's connection to e, in place of any earlier tie.
func (all *signIns) begin(r *http.Request, client string, e *endpoint) *signIn {
	all.used.Store(true)
	lifetime := wire.Lifetime(r)
	s := &signIn{client: client, endpoint: e, idle: http1.IdleConns{Limit: &all.idleLimit}}
	end := func() {
		all.byConn.CompareAndDelete(lifetime, s)
		s.idle.Close()
	}
	s.unwatch = context.AfterFunc(lifetime, end)
	if replaced, ok := all.byConn.Swap(lifetime, s); ok {
		replaced.(*signIn).unwatch()
		replaced.(*signIn).idle.Close()
	}
	if lifetime.Err() != nil { // end may have run before the entry was there
		end()
	}
	return s
}
