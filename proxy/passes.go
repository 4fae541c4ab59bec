package proxy

import (
	"net/http"
	"slices"
	"time"

	"sluice/proxy/backend"
	"sluice/proxy/challenge"
	"sluice/proxy/identity"
)

// Challenges reports whether any limit or backend has a challenge.
func (c *Config) Challenges() bool {
	return c.Table.Challenges() || slices.ContainsFunc(c.Backends, func(b backend.Config) bool { return b.Challenge })
}

// newIssuer returns nil for a config that needs none.
func newIssuer(c *Config, secrets [][]byte) (*challenge.Issuer, error) {
	if !c.Challenges() {
		return nil, nil
	}
	return challenge.New(c.Passes, secrets...)
}

// SetPassSecrets replaces the secrets of the passes, which at first are one that only
// this process knows. The first signs new puzzles, and all are honoured.
func (p *Proxy) SetPassSecrets(secrets ...[]byte) (err error) {
	p.applying.Lock()
	defer p.applying.Unlock()
	next := *p.config.Load()
	if next.issuer, err = newIssuer(&next.Config, secrets); err == nil {
		p.passSecrets = secrets
		p.config.Store(&next)
	}
	return err
}

// passOf returns the request's pass, or the zero one.
func (c *applied) passOf(r *http.Request, now time.Time) identity.Pass {
	if c.issuer == nil {
		return identity.Pass{}
	}
	pass, valid := c.issuer.Verify(r.Header["Cookie"], now)
	if !valid {
		return identity.Pass{}
	}
	return identity.Pass{Name: identity.PassPrefix + pass.ID, Network: pass.Network}
}
