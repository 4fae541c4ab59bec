// Package certs chooses the certificate for each TLS handshake, among those from
// files and those that it obtains and renews through ACME.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// Config says where certificates come from.
type Config struct {
	// Certificates each have their Leaf set. The first also serves unknown names.
	Certificates []tls.Certificate
	ACME         *ACME // nil when off
}

// Addresses are where the server listens. HTTP is zero without a plain listener.
type Addresses struct{ HTTPS, HTTP netip.AddrPort }

// A Store holds the certificates in force. One goroutine at a time may call Update
// and StopOrdering, and any number the other methods.
type Store struct {
	addresses Addresses
	log       *zap.Logger
	files     atomic.Pointer[fileCertificates]
	acme      atomic.Pointer[acmeClient] // nil when ACME is off
}

// NewStore returns a store without certificates.
func NewStore(addresses Addresses, log *zap.Logger) *Store {
	s := &Store{addresses: addresses, log: log}
	s.files.Store(newFileCertificates(nil))
	return s
}

// Update puts cfg in force, where nil means no certificates. It waits neither for
// the disk nor for a CA.
func (s *Store) Update(cfg *Config) {
	if cfg == nil {
		cfg = &Config{}
	}
	old := s.acme.Load()
	var next *acmeClient
	if cfg.ACME != nil {
		if next = old; old == nil || old.account != cfg.ACME.Account {
			next = newACMEClient(cfg.ACME, s.addresses, s.log.Named("acme"))
		}
		next.setHosts(cfg.ACME.Hosts)
	}
	s.acme.Store(next)
	s.files.Store(newFileCertificates(cfg.Certificates))
	if old != nil && old != next {
		old.stop()
	}
}

// StopOrdering ends all work with the CA. The certificates stay in service.
func (s *Store) StopOrdering() {
	if acme := s.acme.Load(); acme != nil {
		acme.stop()
	}
}

// GetCertificate is for tls.Config. No name that a client sends causes an order.
func (s *Store) GetCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := Normalize(hello.ServerName)
	if acme := s.acme.Load(); acme.manages(name) {
		return acme.certificate(name, hello)
	}
	if cert := s.files.Load().choose(name, hello); cert != nil {
		return cert, nil
	}
	return nil, fmt.Errorf("no certificate for %q", name)
}

// AnswerChallenge answers r, and reports true, if it is the CA's HTTP-01 request for host.
func (s *Store) AnswerChallenge(host string, w http.ResponseWriter, r *http.Request) bool {
	acme := s.acme.Load()
	return acme.manages(Normalize(host)) && acme.issuer.HandleHTTPChallenge(w, r)
}

// Status describes the certificate for one name.
type Status struct {
	Name    string
	Expires time.Time // zero while ACME has yet to obtain it
}

// Statuses has one entry for each name. Of several certificates it describes the
// one that expires first.
func (s *Store) Statuses() []Status {
	acme := s.acme.Load()
	statuses := acme.statuses()
	for name, certs := range s.files.Load().byName {
		if acme.manages(name) {
			continue // only in the middle of an Update
		}
		status := Status{name, certs[0].Leaf.NotAfter}
		for _, cert := range certs {
			if cert.Leaf.NotAfter.Before(status.Expires) {
				status.Expires = cert.Leaf.NotAfter
			}
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// Names returns the hosts and addresses that a certificate is for, in lower case.
// One that lists none is known by its common name.
func Names(leaf *x509.Certificate) []string {
	var names []string
	for _, name := range leaf.DNSNames {
		names = append(names, Normalize(name))
	}
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) == 0 {
		return []string{Normalize(leaf.Subject.CommonName)}
	}
	return names
}

// Normalize gives a host name the spelling under which certificates are kept.
func Normalize(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
