package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sluice/proxy/backend"
)

const (
	demoBackend           = "demo"
	defaultHealthInterval = 5 * time.Second
)

func (b *builder) defineBackends(list []backendSettings) []backend.Config {
	var configs []backend.Config
	for _, s := range list {
		c := b.defineBackend(s)
		if s.Name.text == demoBackend || looksLikeURL(s.Name.text) {
			b.fault(s.Name, "a route would read %q as a URL or the built-in demo: choose another name", s.Name.text)
		}
		b.backends.define(&b.report, s.At, s.Name, &c)
		configs = append(configs, c)
	}
	return configs
}

func (b *builder) defineBackend(s backendSettings) backend.Config {
	c := backend.Defaults(s.Name.text)
	b.need(s.At, first(s.URLs), "urls: [http://10.0.0.5:8080]")
	secure := false
	for _, v := range s.URLs {
		switch u := b.backendURL(v); {
		case u == nil:
			secure = true // for all that is known
		case slices.ContainsFunc(c.URLs, func(other *url.URL) bool { return *other == *u }):
			b.fault(v, "%q is listed twice: remove one", v.text)
		default:
			c.URLs, secure = append(c.URLs, u), secure || u.Scheme == "https"
		}
	}
	c.Balance = backend.Balance(b.choice(s.Balance, "least_busy", "client"))
	c.MaxInFlight = int(b.integer(s.MaxInFlight, 0, maxCount, 0))
	c.QueueSize = int(b.integer(s.QueueSize, 0, maxCount, int64(c.QueueSize)))
	c.QueueTimeout = b.duration(s.QueueTimeout, time.Millisecond, c.QueueTimeout)
	c.Timeout = b.duration(s.Timeout, time.Millisecond, c.Timeout)
	if queue := s.QueueSize.or(s.QueueTimeout); queue.given() && !s.MaxInFlight.given() {
		b.warn(queue, "nothing queues without a cap: set max_in_flight")
	}
	if check := s.HealthCheck; check.At.given() {
		b.need(check.At, check.Path, "path: /health")
		c.HealthCheck = &backend.HealthCheck{
			Path:     b.target(check.Path),
			Interval: b.duration(check.Interval, 10*time.Millisecond, defaultHealthInterval),
		}
	}
	c.TLS = backend.TLS{RootsPEM: b.roots(s.TLS.CAFile).text, ServerName: b.hostName(s.TLS.ServerName)}
	if s.TLS.At.given() && !secure {
		b.warn(s.TLS.At, "is not used, since no URL is https: change the URLs, or remove it")
	}
	c.Host = b.hostName(s.Host)
	for _, v := range s.HeaderCase {
		c.HeaderCase = append(c.HeaderCase, b.headerName(v))
	}
	return c
}

func (b *builder) hostName(v value) string {
	if !httpguts.ValidHostHeader(b.filled(v)) {
		b.fault(v, "%q is not a host: write the name alone, such as app.internal", v.text)
	}
	return v.text
}

func looksLikeURL(text string) bool { return strings.ContainsAny(text, ":/") }

// backendURL reads a scheme, host and port. It returns nil after a fault.
func (b *builder) backendURL(v value) *url.URL {
	// What follows a ? or comes before an @ may be a secret.
	shown, _, _ := strings.Cut(v.text, "?")
	u, err := url.Parse(v.text)
	switch {
	case v.spoiled:
	case strings.Contains(v.text, "@"):
		b.fault(v, "a backend's URL cannot hold a user or password: remove them; clients' Authorization headers pass through")
	case !strings.Contains(shown, "://") && shown != "" && !strings.Contains(shown, "/"):
		b.fault(v, "%q has no scheme: write http://%s", shown, shown)
	case err != nil || u.Hostname() == "" || !validPort(u.Port()):
		b.fault(v, "%q is not a URL: write one such as http://10.0.0.5:8080", shown)
	case !slices.Contains([]string{"http", "https", "h2c"}, u.Scheme):
		b.fault(v, "%q has an unknown scheme: use http, https or h2c", shown)
	case u.Path != "" && u.Path != "/" || strings.ContainsAny(v.text, "?#"):
		b.fault(v, "%q has a path or query, but requests keep their own: write %s://%s", shown, u.Scheme, u.Host)
	default:
		return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	}
	return nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

// routeBackend returns the name of the pool that a route's backend means. One
// for a URL or the demo is made here, and added to implicit.
func (b *builder) routeBackend(v value, implicit map[string]backend.Config) string {
	c := backend.Defaults(v.text)
	switch {
	case v.text == demoBackend:
		c.Demo = true
	case looksLikeURL(v.text):
		u := b.backendURL(v)
		if u == nil {
			return ""
		}
		c.Name, c.URLs = u.String(), []*url.URL{u}
	case len(b.backends.names) == 0 && !b.backends.partial:
		b.fault(v, "%q is not a backend: write a URL such as http://127.0.0.1:3000, demo, or a name defined under backends", v.text)
		return ""
	default:
		b.backends.find(&b.report, v)
		return v.text
	}
	implicit[c.Name] = c
	return c.Name
}
