package certs

import (
	"context"
	"crypto/x509"
	"sync"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"
)

const (
	// DefaultDirectory is Let's Encrypt.
	DefaultDirectory = certmagic.LetsEncryptProductionCA
	// ChallengeProtocol is the ALPN name under which a CA asks for the TLS-ALPN-01 challenge.
	ChallengeProtocol = "acme-tls/1"
)

// ACME says which certificates to obtain, and from whom.
type ACME struct {
	Account
	Hosts []string // exact names, in lower case
}

// An Account is a CA and Sluice's standing with it.
type Account struct {
	Directory string // the CA's URL
	Roots     string // in PEM, to trust for that URL in place of the system's
	Email     string
	Dir       string // the folder that keeps the account's key and the certificates
	// CheckInterval is how often certificates are checked for renewal. Zero is ten minutes.
	CheckInterval time.Duration
}

// CanOrder reports whether the CA at directory could issue a certificate for a host
// name. Let's Encrypt issues none for names such as localhost or app.internal.
func CanOrder(directory, host string) bool {
	if certmagic.SubjectIsIP(host) {
		return false // a client sends no name for an address
	}
	if directory == DefaultDirectory || directory == certmagic.LetsEncryptStagingCA {
		return certmagic.SubjectQualifiesForPublicCert(host)
	}
	return certmagic.SubjectQualifiesForCert(host)
}

// acmeClient obtains and renews the certificates of one account. certmagic does
// the work: orders, challenges, retries, renewals, and locks in a shared folder.
type acmeClient struct {
	account Account
	log     *zap.Logger
	cache   *certmagic.Cache
	issuer  *certmagic.ACMEIssuer
	// handshakes is like orders but logs nothing, since any client can make it fail.
	orders, handshakes *certmagic.Config

	running context.Context
	stop    func() // may be called again

	mu    sync.RWMutex
	hosts map[string]*managedHost
}

func newACMEClient(cfg *ACME, addresses Addresses, log *zap.Logger) *acmeClient {
	c := &acmeClient{account: cfg.Account, log: log, hosts: map[string]*managedHost{}}
	ready := make(chan struct{}) // the cache starts its goroutine before c.orders can be made
	c.cache = certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert:   func(certmagic.Certificate) (*certmagic.Config, error) { <-ready; return c.orders, nil },
		RenewCheckInterval: cfg.CheckInterval,
		Logger:             log,
	})
	// Without OCSP, loading a stored certificate needs no network. A CA announces an
	// early renewal through ARI, which stays on.
	template := certmagic.Config{Storage: &certmagic.FileStorage{Path: cfg.Dir}, OCSP: certmagic.OCSPConfig{DisableStapling: true}, Logger: log}
	c.orders = certmagic.New(c.cache, template)
	c.issuer = certmagic.NewACMEIssuer(c.orders, issuerTemplate(cfg.Account, addresses, log))
	c.orders.Issuers = []certmagic.Issuer{c.issuer}
	template.Issuers, template.Logger = c.orders.Issuers, zap.NewNop()
	c.handshakes = certmagic.New(c.cache, template)
	close(ready)

	running, cancel := context.WithCancel(context.Background())
	c.running, c.stop = running, cancel
	context.AfterFunc(running, c.cache.Stop)
	return c
}

// issuerTemplate gives certmagic the server's own addresses. It finds them taken,
// and so leaves the challenges to the server's listeners.
func issuerTemplate(account Account, addresses Addresses, log *zap.Logger) certmagic.ACMEIssuer {
	issuer := certmagic.ACMEIssuer{
		CA: account.Directory, Email: account.Email, Agreed: true, Logger: log,
		AltTLSALPNPort:       int(addresses.HTTPS.Port()),
		AltHTTPPort:          int(addresses.HTTP.Port()),
		DisableHTTPChallenge: !addresses.HTTP.IsValid(),
	}
	if host := addresses.HTTPS.Addr().Unmap(); !host.IsUnspecified() {
		issuer.ListenHost = host.String()
	}
	if account.Roots != "" {
		issuer.TrustedRoots = x509.NewCertPool()
		issuer.TrustedRoots.AppendCertsFromPEM([]byte(account.Roots))
	}
	return issuer
}
