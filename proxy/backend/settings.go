package backend

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"
	"time"

	"sluice/proxy/wire"
)

// settings is a Config made ready for use. It never changes once applied.
type settings struct {
	Config
	dial      dialFunc
	tls       *tls.Config
	spellings map[string]string // canonical header name → header_case's
	endpoints []*endpoint
}

// framing lists the headers that net/http must find under their usual names.
var framing = []string{"Connection", "Content-Length", "Expect", "Upgrade"}

func newSettings(cfg Config, dial dialFunc) (*settings, error) {
	if len(cfg.URLs) == 0 {
		return nil, errors.New("it has no URL")
	}
	s := &settings{
		Config:    cfg,
		dial:      dial,
		tls:       &tls.Config{ServerName: cfg.TLS.ServerName, MinVersion: tls.VersionTLS12},
		spellings: map[string]string{},
	}
	if cfg.TLS.RootsPEM != "" {
		s.tls.RootCAs = x509.NewCertPool()
		if !s.tls.RootCAs.AppendCertsFromPEM([]byte(cfg.TLS.RootsPEM)) {
			return nil, errors.New("tls.ca_file holds no PEM certificate")
		}
	}
	if cfg.TLS.Fingerprint != "" {
		cfg.TLS.Fingerprint.pin(s.tls)
	}
	for _, name := range cfg.HeaderCase {
		if usual := http.CanonicalHeaderKey(name); usual != name && !slices.Contains(framing, usual) {
			s.spellings[usual] = name
		}
	}
	return s, nil
}

// stallTimeout is how long the backend may pause within a body.
func (s *settings) stallTimeout() time.Duration { return max(s.Timeout, wire.StallTimeout) }
