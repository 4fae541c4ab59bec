package config

import (
	"net"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"sluice/internal/hosts"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/server"
)

func (b *builder) server(s *settings, clients proxy.Clients) server.Config {
	c := server.Config{Listen: b.address(s.Listen), ProxyProtocol: b.boolean(s.ProxyProtocol), Trusted: clients.TrustedProxies}
	if c.ProxyProtocol && len(s.Clients.TrustedProxies) == 0 {
		b.fault(s.ProxyProtocol, "is read only from trusted peers: list the load balancer in clients.trusted_proxies")
	}
	if s.TLS.At.given() {
		c.Certificate = b.certificate(s.TLS)
	}
	return c
}

func (b *builder) redis(s redisSettings) *limit.RedisOptions {
	if !s.At.given() && !s.URL.given() {
		return nil
	}
	before := b.faults.count
	o := &limit.RedisOptions{
		URL:       b.filled(s.URL),
		Mode:      enum(&b.report, s.Mode, limit.Single, limit.Sentinel, limit.Cluster),
		Prefix:    b.filled(s.Prefix),
		OnFailure: enum(&b.report, s.OnFailure, limit.FailLocal, limit.FailAllow, limit.FailDeny),
	}
	readable := b.faults.count == before && !s.Mode.spoiled
	o.Timeout = b.duration(s.Timeout, time.Millisecond, limit.DefaultTimeout)
	ca := b.roots(s.CAFile)
	o.CAFile, b.config.RedisRoots = ca.path, ca.text
	if b.need(s.At, s.URL, "url: redis://127.0.0.1:6379") && readable {
		// A reload may be keeping the CA in force while the one on disk is broken.
		if err := o.ValidateWith(func(path string) ([]byte, error) { return b.read(path, maxConfigSize) }); err != nil {
			b.fault(s.URL, "%v", err)
		}
	}
	return o
}

func (b *builder) clients(s clientSettings) proxy.Clients {
	c := proxy.Clients{
		TrustedProxies: b.networks(s.TrustedProxies),
		Exempt:         b.networks(s.Exempt),
		Block:          b.networks(s.Block),
		IPHeader:       b.headerName(s.IPHeader),
		IPv6Prefix:     int(b.integer(s.IPv6Prefix, 1, 128, 0)),
	}
	if len(s.TrustedProxies) == 0 && s.IPHeader.given() && !strings.EqualFold(c.IPHeader, defaults["clients.ip_header"]) {
		b.warn(s.IPHeader, "%s is read only from trusted peers: list your proxies in trusted_proxies", c.IPHeader)
	}
	for i, network := range c.TrustedProxies {
		if network.Bits() == 0 {
			b.warn(s.TrustedProxies[i], "%s lets any client choose its own address: list only your proxies", network)
		}
	}
	return c
}

func (b *builder) admin(s adminSettings) Admin {
	if !s.At.given() {
		return Admin{}
	}
	s.Token.text = strings.TrimSpace(s.Token.text)
	a := Admin{Listen: b.address(s.Listen), Token: b.filled(s.Token)}
	if host, _, err := net.SplitHostPort(a.Listen); err == nil && a.Token == "" && !hosts.IsLoopback(host) {
		b.warn(s.Listen, "%q is not loopback, so it serves only health checks and metrics: set token for the dashboard and the API", a.Listen)
	}
	return a
}

func (b *builder) log(s logSettings) Log {
	return Log{
		Level:  enum(&b.report, s.Level, zapcore.DebugLevel, zapcore.InfoLevel, zapcore.WarnLevel, zapcore.ErrorLevel),
		Format: LogFormat(b.choice(s.Format, "auto", "json", "console")),
	}
}
