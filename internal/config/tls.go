package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/policy"
	"sluice/proxy/server/certs"
)

type tlsSettings struct {
	At           value             `mapstructure:"@"`
	CertFile     value             `mapstructure:"cert_file"`
	KeyFile      value             `mapstructure:"key_file"`
	Certificates []keyPairSettings `mapstructure:"certificates" oneOrList:"true"`
	ACME         acmeSettings      `mapstructure:"acme"`
	RedirectFrom value             `mapstructure:"redirect_from"`
}

type keyPairSettings struct {
	At       value `mapstructure:"@"`
	CertFile value `mapstructure:"cert_file"`
	KeyFile  value `mapstructure:"key_file"`
}

// read also returns the two files of each certificate.
func (s tlsSettings) read(r *yamldoc.Report, dir *folder, routes []policy.Route) (cfg *certs.Config, keyPairs [][]string) {
	pairs := s.Certificates
	if s.CertFile.Given() || s.KeyFile.Given() {
		pairs = append([]keyPairSettings{{s.At, s.CertFile, s.KeyFile}}, pairs...)
	}
	if len(pairs) == 0 && !s.ACME.At.Given() && !s.ACME.At.Invalid {
		r.Errorf(s.At, "there is no certificate: add cert_file and key_file, certificates, or acme: {email: you@example.com}")
	}
	cfg = &certs.Config{}
	for _, pair := range pairs {
		if cert, paths := pair.read(r, dir); paths != nil {
			cfg.Certificates, keyPairs = append(cfg.Certificates, cert), append(keyPairs, paths)
		}
	}
	if s.ACME.At.Given() {
		cfg.ACME = s.ACME.read(r, dir, routes, cfg.Certificates)
		if len(pairs) == 0 && len(cfg.ACME.Hosts) == 0 && len(routes) > 0 {
			r.Errorf(s.ACME.At, "no route has a host to get a certificate for: give one a public name, as in host: example.com")
		}
	}
	return cfg, keyPairs
}

// read returns no paths after an error.
func (s keyPairSettings) read(r *yamldoc.Report, dir *folder) (cert tls.Certificate, paths []string) {
	r.Require(s.At, s.CertFile, "cert_file: cert.pem")
	r.Require(s.At, s.KeyFile, "key_file: key.pem")
	chain, haveChain := dir.readPEM(r, s.CertFile)
	key, haveKey := dir.readPEM(r, s.KeyFile)
	if !haveChain || !haveKey {
		return cert, nil
	}
	const advice = "and only the first would be served: give each certificate and key their own files, and list those in tls.certificates"
	if strings.Count(key.text, "PRIVATE KEY-----") > 2 { // a key has a first and a last line
		r.Errorf(s.KeyFile, "%q holds several keys, %s", s.KeyFile.Text, advice)
		return cert, nil
	}
	cert, err := tls.X509KeyPair([]byte(chain.text), []byte(key.text))
	if err != nil {
		r.Errorf(s.CertFile, "%q and %q are not a certificate and its key, in PEM: %s",
			s.CertFile.Text, s.KeyFile.Text, strings.TrimPrefix(err.Error(), "tls: "))
		return cert, nil
	}
	if hasSecondSite(cert) {
		r.Errorf(s.CertFile, "%q holds certificates for several sites, %s", s.CertFile.Text, advice)
		return cert, nil
	}
	return cert, []string{chain.path, key.path}
}

// hasSecondSite reports whether the chain has a certificate that names hosts, has a
// key other than the first one's, and has issued none of the others.
func hasSecondSite(cert tls.Certificate) bool {
	chain, _ := x509.ParseCertificates(bytes.Join(cert.Certificate, nil)) // a chain that Go cannot read is for clients to judge
	return slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
		issued := func(other *x509.Certificate) bool { return other != c && other.CheckSignatureFrom(c) == nil }
		return len(c.DNSNames) > 0 && !bytes.Equal(c.RawSubjectPublicKeyInfo, cert.Leaf.RawSubjectPublicKeyInfo) && !slices.ContainsFunc(chain, issued)
	})
}
