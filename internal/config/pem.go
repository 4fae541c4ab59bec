package config

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
)

// A pemFile is a file that was read whole, or else zero.
type pemFile struct{ path, text string }

func (b *builder) certificate(s tlsSettings) *tls.Certificate {
	b.need(s.At, s.CertFile, "cert_file: cert.pem")
	b.need(s.At, s.KeyFile, "key_file: key.pem")
	chain, haveChain := b.readPEM(s.CertFile)
	key, haveKey := b.readPEM(s.KeyFile)
	if !haveChain || !haveKey {
		return nil
	}
	b.config.keyPair = []string{chain.path, key.path}
	pair, err := tls.X509KeyPair([]byte(chain.text), []byte(key.text))
	if err != nil {
		b.fault(s.CertFile, "%q and %q are not a certificate and its key, in PEM: %s",
			s.CertFile.text, s.KeyFile.text, strings.TrimPrefix(err.Error(), "tls: "))
		return nil
	}
	return &pair
}

// roots reads a ca_file. It returns zero if there is none, or after a fault.
func (b *builder) roots(v value) pemFile {
	pem, ok := b.readPEM(v)
	if ok && !x509.NewCertPool().AppendCertsFromPEM([]byte(pem.text)) {
		b.fault(v, "%q holds no certificate: use a file in PEM", v.text)
		return pemFile{}
	}
	return pem
}

func (b *builder) readPEM(v value) (pemFile, bool) {
	if strings.Contains(v.text, "-----BEGIN") || strings.HasPrefix(v.text, "LS0tLS1CRUdJTi") { // the same in base64
		b.fault(v, "takes a file's name, not its contents")
		return pemFile{}, false
	}
	path := b.fileName(v)
	if path == "" {
		return pemFile{}, false
	}
	data, err := b.read(path, maxConfigSize)
	if err != nil {
		b.fault(v, "cannot read %q: %v", path, err)
		return pemFile{}, false
	}
	// The PEM readers skip a broken block, and would take half a chain for a whole one.
	text := decodeText(data)
	if strings.Count(text, "-----BEGIN") != strings.Count(text, "-----END") {
		b.fault(v, "%q is cut off: save the whole file", path)
		return pemFile{}, false
	}
	return pemFile{path, text}, true
}
