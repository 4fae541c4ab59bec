package config

import (
	"net"
	"strconv"
	"strings"
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/policy"
	"sluice/proxy/server"
)

type listenerGroup struct {
	Listen           value       `mapstructure:"listen" default:":8080"`
	TLS              tlsSettings `mapstructure:"tls"`
	ProxyProtocol    value       `mapstructure:"proxy_protocol" default:"false"`
	ConnectionMemory value       `mapstructure:"connection_memory"`
	ShutdownDelay    value       `mapstructure:"shutdown_delay" default:"0s"`
}

// leastConnectionMemory is enough for one request with the largest headers.
const leastConnectionMemory = 4_000_000

// Listener says how the proxy takes connections.
type Listener struct {
	Server        server.Config
	ShutdownDelay time.Duration

	keyPairs [][]string // the two files of each certificate in Server.TLS
}

func (s listenerGroup) read(r *yamldoc.Report, dir *folder, written clientSettings, p policy.Config) Listener {
	l := Listener{ShutdownDelay: r.Duration(s.ShutdownDelay, 0, 0), Server: server.Config{
		Listen:           readAddress(r, s.Listen),
		RedirectFrom:     readAddress(r, s.TLS.RedirectFrom),
		ProxyProtocol:    r.Bool(s.ProxyProtocol),
		Trusted:          p.Clients.TrustedProxies,
		ConnectionMemory: r.Size(s.ConnectionMemory, leastConnectionMemory),
	}}
	if l.Server.ProxyProtocol && len(written.TrustedProxies) == 0 {
		r.Errorf(s.ProxyProtocol, "is read only from trusted peers: list the load balancer in clients.trusted_proxies")
	}
	if s.TLS.At.Given() {
		l.Server.TLS, l.keyPairs = s.TLS.read(r, dir, p.Routes)
	}
	return l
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
