package config

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/internal/hosts"
)

// checkAddresses finds listeners that share a port, and routes that lead back to the proxy.
func checkAddresses(r *yamldoc.Report, s *settings, cfg *Config, p draft) {
	listen := cfg.Server.Listen
	if overlap(listen, cfg.Admin.Listen) {
		r.Errorf(s.Process.Admin.Listen.Or(s.Process.Admin.At), "the proxy already listens on %q: give the admin listener another port", listen)
	}
	if plain := cfg.Server.RedirectFrom; overlap(plain, listen) || overlap(plain, cfg.Admin.Listen) {
		r.Errorf(s.Listener.TLS.RedirectFrom, "another listener has the port of %q: redirect from a port of its own, such as \":80\" with listen: \":443\"", plain)
	}
	looping := map[string]bool{}
	for _, c := range p.Proxy.Backends {
		for _, u := range c.URLs {
			looping[c.Name] = looping[c.Name] || u.Host != "" && reaches(u, listen) || reaches(u, cfg.Server.RedirectFrom)
		}
	}
	for i, rt := range p.Routes {
		if looping[rt.Backend] {
			r.Warnf(s.Routes.List[i].Backend, "%q is Sluice's own address, so requests would loop: change it or listen (%q)", rt.Backend, listen)
		}
	}
}

// overlap reports whether two addresses are one port on one interface.
func overlap(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a)
	hostB, portB, _ := net.SplitHostPort(b)
	return portA == portB && portA != "" && portA != "0" && (hostA == hostB || hosts.IsWildcard(hostA) || hosts.IsWildcard(hostB))
}

// reaches reports whether a backend's URL leads to a listener on this machine.
func reaches(u *url.URL, listen string) bool {
	host, port, _ := net.SplitHostPort(listen)
	usualPort := "80"
	if u.Scheme == "https" {
		usualPort = "443"
	}
	to := dialed(u.Hostname())
	if port != cmp.Or(u.Port(), usualPort) {
		return false
	}
	if hosts.IsWildcard(host) {
		return hosts.IsLoopback(to)
	}
	return to == dialed(host)
}

// dialed gives one spelling to the hosts that lead to the usual loopback address.
func dialed(host string) string {
	if host = strings.ToLower(host); host == "localhost" || hosts.IsWildcard(host) {
		return "127.0.0.1"
	}
	return host
}
