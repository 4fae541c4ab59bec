package proxy

import (
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"sluice/limit"
	"sluice/proxy/answer"
	"sluice/proxy/backend"
	"sluice/proxy/challenge"
	"sluice/proxy/policy"
)

// A Proxy is the http.Handler that limits and forwards requests. It needs an
// Apply before its first request.
type Proxy struct {
	limiter  *limit.Limiter
	backends *backend.Set
	log      *requestLog
	observer Observer
	blocks   blocks
	running  runningRequests

	applying    sync.Mutex // also guards passSecrets
	passSecrets [][]byte
	config      atomic.Pointer[applied]
	states      sync.Pool // of *requestState
}

// New returns a Proxy that asks limiter, which stays the caller's to close.
// The observer may be nil.
func New(limiter *limit.Limiter, log *zap.Logger, observer Observer) *Proxy {
	p := &Proxy{limiter: limiter, backends: backend.NewSet(log), log: newRequestLog(log), observer: observer}
	p.passSecrets = [][]byte{challenge.NewSecret()}
	p.states.New = func() any {
		s := new(requestState)
		s.decision = &s.receipt.Decision
		return s
	}
	return p
}

// Apply serves new requests under c. On an error the old config stays in force.
func (p *Proxy) Apply(c Config) error {
	known := map[string]bool{}
	for _, b := range c.Backends {
		known[b.Name] = true
	}
	for _, r := range c.Table.Config().Routes {
		if !known[r.Backend] {
			return fmt.Errorf("route %s has the unknown backend %q", r.Label(), r.Backend)
		}
	}
	p.applying.Lock()
	defer p.applying.Unlock()
	issuer, err := newIssuer(&c, p.passSecrets)
	if err != nil {
		return err
	}
	if err := p.limiter.Prepare(c.Table.Limits()); err != nil {
		return err
	}
	pools, err := p.backends.Apply(c.Backends)
	if err != nil {
		return err
	}
	p.config.Store(&applied{Config: c, pools: pools, issuer: issuer, needsKey: answer.NeedsKey(c.Table.Config().APIKeys.From)})
	p.endBlocked(c.Table)
	return nil
}

// Table returns the table in force.
func (p *Proxy) Table() *policy.Table { return p.config.Load().Table }

// Backends returns the state of each backend.
func (p *Proxy) Backends() []backend.Stats { return p.backends.Stats() }

// Close releases the backends, and logs the counts of lines left out.
func (p *Proxy) Close() {
	p.backends.Close()
	p.log.flush()
}
