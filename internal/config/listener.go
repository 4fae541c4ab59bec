package config

import (
	"crypto/tls"
	"net"
	"strconv"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/policy"
	"sluice/proxy/server"
)

type listenerGroup struct {
	Listen        value       `mapstructure:"listen" default:":8080"`
	TLS           tlsSettings `mapstructure:"tls"`
	ProxyProtocol value       `mapstructure:"proxy_protocol" default:"false"`
}

type tlsSettings struct {
	At       value `mapstructure:"@"`
	CertFile value `mapstructure:"cert_file"`
	KeyFile  value `mapstructure:"key_file"`
}

// Listener says how the proxy takes connections.
type Listener struct {
	Server server.Config

	keyPair []string // the files of Server.Certificate
}

func (s listenerGroup) read(r *yamldoc.Report, dir *folder, written clientSettings, clients policy.Clients) Listener {
	l := Listener{Server: server.Config{Listen: readAddress(r, s.Listen), ProxyProtocol: r.Bool(s.ProxyProtocol), Trusted: clients.TrustedProxies}}
	if l.Server.ProxyProtocol && len(written.TrustedProxies) == 0 {
		r.Errorf(s.ProxyProtocol, "is read only from trusted peers: list the load balancer in clients.trusted_proxies")
	}
	if s.TLS.At.Given() {
		l.Server.Certificate, l.keyPair = s.TLS.read(r, dir)
	}
	return l
}

func (s tlsSettings) read(r *yamldoc.Report, dir *folder) (cert *tls.Certificate, paths []string) {
	r.Require(s.At, s.CertFile, "cert_file: cert.pem")
	r.Require(s.At, s.KeyFile, "key_file: key.pem")
	chain, haveChain := dir.readPEM(r, s.CertFile)
	key, haveKey := dir.readPEM(r, s.KeyFile)
	if !haveChain || !haveKey {
		return nil, nil
	}
	pair, err := tls.X509KeyPair([]byte(chain.text), []byte(key.text))
	if err != nil {
		r.Errorf(s.CertFile, "%q and %q are not a certificate and its key, in PEM: %s",
			s.CertFile.Text, s.KeyFile.Text, strings.TrimPrefix(err.Error(), "tls: "))
		return nil, nil
	}
	return &pair, []string{chain.path, key.path}
}

func readAddress(r *yamldoc.Report, v value) string {
	if !v.Usable() {
		return ""
	}
	host, port, err := net.SplitHostPort(v.Text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if _, err := strconv.ParseUint(v.Text, 10, 16); err == nil {
		r.Errorf(v, `%q is only a port: write "127.0.0.1:%s", or ":%[2]s" for every interface`, v.Text, v.Text)
		return ""
	}
	if err != nil || portErr != nil || strings.ContainsAny(host, "/@ ") {
		r.Errorf(v, `%q is not an address: write HOST:PORT, such as "127.0.0.1:8080", "[::1]:8080" or ":8080"`, v.Text)
		return ""
	}
	return v.Text
}
