package backend

import (
	"context"
	"net/http"
	"slices"
	"strings"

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
	idle     idleConns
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

// signInRoom is how many signed-in connections may be idle. Any client can claim
// one with a header, and each may tie up a worker that max_in_flight counts on.
// So a backend under a cap keeps few until it shows that it uses such a scheme.
func (p *Pool) signInRoom() int {
	if slots := p.settings.Load().MaxInFlight; slots > 0 && !p.challenged.Load() {
		return min(max(slots/4, 1), maxIdleSignIns)
	}
	return maxIdleSignIns
}

// noteChallenge looks at the answer to a request on a signed-in connection.
func (p *Pool) noteChallenge(h http.Header) {
	if hasConnectionScheme(h["Www-Authenticate"]) {
		p.challenged.Store(true)
	}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// currentSignIn returns the sign-in that this request continues, or nil.
func (c *call) currentSignIn() *signIn {
	if !c.pool.hasSignIns.Load() {
		return nil
	}
	found, ok := c.pool.signIns.Load(wire.Lifetime(c.in))
	if !ok {
		return nil
	}
	s := found.(*signIn)
	if s.client != c.exchange.Client() || s.endpoint.listed.Err() != nil {
		return nil
	}
	return s
}

// beginSignIn ties the client's connection to e, in place of any earlier tie.
func (c *call) beginSignIn(e *endpoint) *signIn {
	c.pool.hasSignIns.Store(true)
	signIns, lifetime := &c.pool.signIns, wire.Lifetime(c.in)
	s := &signIn{client: c.exchange.Client(), endpoint: e, idle: idleConns{parking: &c.pool.signedIn}}
	end := func() {
		signIns.CompareAndDelete(lifetime, s)
		s.idle.close()
	}
	s.unwatch = context.AfterFunc(lifetime, end)
	if replaced, ok := signIns.Swap(lifetime, s); ok {
		replaced.(*signIn).unwatch()
		replaced.(*signIn).idle.close()
	}
	if lifetime.Err() != nil { // end may have run before the entry was there
		end()
	}
	return s
}
