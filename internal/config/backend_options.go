package config

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/backend"
)

type backendTLSSettings struct {
	At          value `mapstructure:"@"`
	CAFile      value `mapstructure:"ca_file"`
	ServerName  value `mapstructure:"server_name"`
	Fingerprint value `mapstructure:"fingerprint"`
}

func (s backendTLSSettings) read(r *yamldoc.Report, dir *folder) backend.TLS {
	if s.Fingerprint.Given() && s.CAFile.Given() {
		r.Errorf(s.CAFile, "is not used, since fingerprint alone decides which certificate is accepted: remove one of them")
	}
	return backend.TLS{RootsPEM: dir.readRoots(r, s.CAFile).text, ServerName: readHost(r, s.ServerName), Fingerprint: readFingerprint(r, s.Fingerprint)}
}

// fingerprintNoise is what openssl, browsers and Windows put before and between the digits.
var fingerprintNoise = regexp.MustCompile(`(?i)sha-?256|fingerprint|[-:=/\s\pZ\p{Cf}]`)

func readFingerprint(r *yamldoc.Report, v value) backend.Fingerprint {
	if !v.Usable() {
		return ""
	}
	sum, err := hex.DecodeString(fingerprintNoise.ReplaceAllString(v.Text, ""))
	if err != nil || len(sum) != sha256.Size {
		r.Errorf(v, "is not a SHA-256 of 64 hex digits: paste what openssl x509 -noout -fingerprint -sha256 -in cert.pem prints")
		return ""
	}
	return backend.FingerprintOf([sha256.Size]byte(sum))
}

// carriersOfHTTP are the protocols whose tunnel would hold HTTP requests.
var carriersOfHTTP = []string{"h2c", "h2", "http", "tls"}

func readUpgrades(r *yamldoc.Report, values []value) (protocols []string) {
	for _, v := range values {
		name, version, versioned := strings.Cut(v.Text, "/")
		switch {
		case v.Invalid:
		case name == "*" || !httpguts.ValidHeaderFieldName(name) || versioned && !httpguts.ValidHeaderFieldName(version):
			r.Errorf(v, "%q is not a protocol: write what clients send in Upgrade, such as SPDY/3.1", v.Text)
		case slices.Contains(carriersOfHTTP, strings.ToLower(name)):
			r.Errorf(v, "a tunnel for %q would carry requests past all routes and limits: remove it, and clients are served without the upgrade", v.Text)
		default:
			protocols = append(protocols, v.Text)
		}
	}
	return protocols
}

// setCheckHosts gives each health check a host that its backend gets from clients: the first
// exact one among its routes, or else www under the first wildcard.
func setCheckHosts(p *draft) {
	for _, c := range p.Proxy.Backends {
		if c.HealthCheck == nil {
			continue
		}
		for _, rt := range p.Routes {
			if rt.Backend != c.Name || rt.Host == "" {
				continue
			}
			domain, wildcard := strings.CutPrefix(rt.Host, "*")
			if !wildcard {
				c.HealthCheck.Host = rt.Host
				break
			}
			if c.HealthCheck.Host == "" {
				c.HealthCheck.Host = "www" + domain
			}
		}
	}
}
