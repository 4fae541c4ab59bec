package certs

import (
	"crypto/tls"
	"strings"
	"time"
)

// fileCertificates are the certificates that the config names.
type fileCertificates struct {
	byName map[string][]*tls.Certificate // in the config's order; a name may be "*.example.com"
	first  *tls.Certificate              // nil if there are none
}

func newFileCertificates(certs []tls.Certificate) *fileCertificates {
	f := &fileCertificates{byName: map[string][]*tls.Certificate{}}
	for i := range certs {
		for _, name := range Names(certs[i].Leaf) {
			f.byName[name] = append(f.byName[name], &certs[i])
		}
	}
	if len(certs) > 0 {
		f.first = &certs[0]
	}
	return f
}

// choose prefers a certificate for the very name to a wildcard. It passes over those
// that have expired or whose kind of key the client cannot use, if another will do.
func (f *fileCertificates) choose(name string, hello *tls.ClientHelloInfo) *tls.Certificate {
	_, parent, _ := strings.Cut(name, ".")
	var unfit *tls.Certificate
	for _, pattern := range []string{name, "*." + parent} {
		for _, cert := range f.byName[pattern] {
			if time.Now().Before(cert.Leaf.NotAfter) && hello.SupportsCertificate(cert) == nil {
				return cert
			}
			if unfit == nil {
				unfit = cert
			}
		}
	}
	if unfit != nil {
		return unfit
	}
	return f.first
}
