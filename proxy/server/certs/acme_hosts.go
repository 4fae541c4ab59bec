package certs

import (
	"context"
	"crypto/tls"
	"slices"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"
)

// retryPause follows a failure that certmagic does not retry itself, such as a
// folder that cannot be written.
const retryPause = time.Minute

// A managedHost has a goroutine of its own until it has a certificate, so its
// failures hold up no other host.
type managedHost struct {
	cancel    context.CancelFunc
	lookedFor chan struct{} // closed once the folder has been searched for its certificate
}

// setHosts starts on the new hosts, and stops renewing those that have gone.
// Their certificates stay in the folder.
func (c *acmeClient) setHosts(names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, host := range c.hosts {
		if !slices.Contains(names, name) {
			host.cancel()
			delete(c.hosts, name)
			c.cache.RemoveManaged([]certmagic.SubjectIssuer{{Subject: name}})
		}
	}
	for _, name := range names {
		if c.hosts[name] == nil {
			ctx, cancel := context.WithCancel(c.running)
			c.hosts[name] = &managedHost{cancel, make(chan struct{})}
			go c.loadOrObtain(ctx, name, c.hosts[name].lookedFor)
		}
	}
}

// loadOrObtain returns once the cache has the certificate, and renews it from then on.
func (c *acmeClient) loadOrObtain(ctx context.Context, name string, lookedFor chan<- struct{}) {
	stored, err := c.orders.CacheManagedCertificate(ctx, name)
	close(lookedFor)
	if err == nil {
		if stored.NeedsRenewal(c.orders) {
			_ = c.cache.RenewManagedCertificates(c.running) // it logs its failures
		}
		return
	}
	for {
		if err = c.orders.ObtainCertAsync(ctx, name); err == nil { // despite its name, it waits
			_, err = c.orders.CacheManagedCertificate(ctx, name)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		c.log.Error("cannot get a certificate; will try again", zap.String("host", name), zap.String("dir", c.account.Dir), zap.Error(err))
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return
		}
	}
}

// host returns nil for a name that is not managed, and for a nil client.
func (c *acmeClient) host(name string) *managedHost {
	if c == nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.hosts[name]
}

func (c *acmeClient) manages(name string) bool { return c.host(name) != nil }

// certificate returns the host's certificate, or the one that answers the CA's challenge.
func (c *acmeClient) certificate(name string, hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if host := c.host(name); host != nil {
		select {
		case <-host.lookedFor:
		case <-hello.Context().Done():
			return nil, hello.Context().Err()
		}
	}
	return c.handshakes.GetCertificateWithContext(hello.Context(), hello)
}

func (c *acmeClient) statuses() (statuses []Status) {
	if c == nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	for name := range c.hosts {
		status := Status{Name: name}
		for _, cert := range c.cache.AllMatchingCertificates(name) {
			status.Expires = cert.Leaf.NotAfter
		}
		statuses = append(statuses, status)
	}
	return statuses
}
