// Package certstest makes self-signed certificates for tests.
package certstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"
)

// New returns a certificate for the names that is valid for so long from now. A
// negative lifetime gives one that has expired.
func New(lifetime time.Duration, names ...string) tls.Certificate {
	// Nothing here can fail with these arguments.
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: names, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().Add(lifetime)}
	der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	leaf, _ := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
