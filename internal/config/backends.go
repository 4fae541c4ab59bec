package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/backend"
)

const (
	demoBackend = "demo"
	maxCount    = 1_000_000_000 // of connections and queue places
)

type backendsGroup struct {
	List []backendSettings `mapstructure:"backends"`
}

type backendSettings struct {
	At           value              `mapstructure:"@"`
	Name         value              `mapstructure:"name"`
	URLs         []value            `mapstructure:"urls"`
	Balance      value              `mapstructure:"balance"`
	MaxInFlight  value              `mapstructure:"max_in_flight"`
	QueueSize    value              `mapstructure:"queue_size"`
	QueueTimeout value              `mapstructure:"queue_timeout"`
	Challenge    value              `mapstructure:"challenge"`
	Buffer       value              `mapstructure:"buffer" default:"true"`
	Timeout      value              `mapstructure:"timeout"`
	HealthCheck  healthSettings     `mapstructure:"health_check"`
	TLS          backendTLSSettings `mapstructure:"tls"`
	Host         value              `mapstructure:"host"`
	HeaderCase   []value            `mapstructure:"header_case"`
	Upgrades     []value            `mapstructure:"upgrades"`
}

type healthSettings struct {
	At       value `mapstructure:"@"`
	Path     value `mapstructure:"path"`
	Interval value `mapstructure:"interval" default:"5s"`
}

type definedBackends = definitions[*backend.Config]

func (g backendsGroup) read(r *yamldoc.Report, dir *folder, p *draft) *definedBackends {
	backends := &definedBackends{kind: "backend"}
	for _, s := range g.List {
		c := s.read(r, dir)
		if s.Name.Text == demoBackend || looksLikeURL(s.Name.Text) {
			r.Errorf(s.Name, "a route would read %q as a URL or the built-in demo: choose another name", s.Name.Text)
		}
		backends.define(r, s.At, s.Name, &c)
		p.Proxy.Backends = append(p.Proxy.Backends, c)
	}
	return backends
}

func (s backendSettings) read(r *yamldoc.Report, dir *folder) backend.Config {
	c := backend.Defaults(s.Name.Text)
	r.Require(s.At, first(s.URLs), "urls: [http://10.0.0.5:8080]")
	secure := false
	if c.Demo = len(s.URLs) == 1 && s.URLs[0].Text == demoBackend; c.Demo {
		s.URLs = nil
	}
	for _, v := range s.URLs {
		switch u := readBackendURL(r, v); {
		case u == nil:
			secure = true // it may have been https
		case slices.ContainsFunc(c.URLs, func(other *url.URL) bool { return *other == *u }):
			r.Errorf(v, "%q is listed twice: remove one", v.Text)
		default:
			c.URLs, secure = append(c.URLs, u), secure || u.Scheme == "https"
		}
	}
	c.Balance = backend.Balance(r.Choice(s.Balance, "least_busy", "client"))
	c.MaxInFlight = int(r.Int(s.MaxInFlight, 0, maxCount, 0))
	c.QueueSize = int(r.Int(s.QueueSize, 0, maxCount, int64(c.QueueSize)))
	c.QueueTimeout = r.Duration(s.QueueTimeout, time.Millisecond, c.QueueTimeout)
	c.Timeout = r.Duration(s.Timeout, time.Millisecond, c.Timeout)
	if queue := s.QueueSize.Or(s.QueueTimeout); queue.Given() && !s.MaxInFlight.Given() {
		r.Warnf(queue, "nothing queues without a cap: set max_in_flight")
	}
	c.Unbuffered = !r.Bool(s.Buffer)
	if c.Challenge = r.Bool(s.Challenge); c.Challenge && c.MaxInFlight == 0 && !s.MaxInFlight.Invalid {
		r.Errorf(s.Challenge, "needs a cap to tell when the backend is busy: set max_in_flight to the number of its workers")
	}
	if check := s.HealthCheck; check.At.Given() {
		r.Require(check.At, check.Path, "path: /health")
		c.HealthCheck = &backend.HealthCheck{
			Path:     readTarget(r, check.Path),
			Interval: r.Duration(check.Interval, 10*time.Millisecond, 0),
		}
	}
	c.TLS, c.Upgrades = s.TLS.read(r, dir), readUpgrades(r, s.Upgrades)
	if s.TLS.At.Given() && !secure {
		r.Warnf(s.TLS.At, "is not used, since no URL is https: change the URLs, or remove it")
	}
	c.Host = readHost(r, s.Host)
	for _, v := range s.HeaderCase {
		c.HeaderCase = append(c.HeaderCase, readHeaderName(r, v))
	}
	return c
}

func readHost(r *yamldoc.Report, v value) string {
	if !httpguts.ValidHostHeader(r.NonEmpty(v)) {
		r.Errorf(v, "%q is not a host: write the name alone, such as app.internal", v.Text)
	}
	return v.Text
}

// readTarget reads what follows the host in a URL that Sluice asks for.
func readTarget(r *yamldoc.Report, v value) string {
	_, err := url.ParseRequestURI(v.Text)
	if v.Usable() && (err != nil || !strings.HasPrefix(v.Text, "/") || strings.ContainsAny(v.Text, " #")) {
		r.Errorf(v, "%q is not a path: start it with /, and leave out spaces and #", v.Text)
	}
	return v.Text
}

// routeBackend returns the name of the pool that a route's backend means. One
// for a URL or the demo is made here, and added to implicit.
func routeBackend(r *yamldoc.Report, backends *definedBackends, v value, implicit map[string]backend.Config) string {
	c := backend.Defaults(v.Text)
	switch {
	case v.Text == demoBackend:
		c.Demo = true
	case looksLikeURL(v.Text):
		u := readBackendURL(r, v)
		if u == nil {
			return ""
		}
		c.Name, c.URLs = u.String(), []*url.URL{u}
	case len(backends.names) == 0 && !backends.incomplete:
		r.Errorf(v, "%q is not a backend: write a URL such as http://127.0.0.1:3000, demo, or a name defined under backends", v.Text)
		return ""
	default:
		backends.find(r, v)
		return v.Text
	}
	implicit[c.Name] = c
	return c.Name
}
