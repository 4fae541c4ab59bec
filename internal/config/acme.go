package config

import (
	"cmp"
	"crypto/tls"
	"net/mail"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"sluice/internal/config/yamldoc"
	"sluice/proxy/policy"
	"sluice/proxy/server/certs"
)

type acmeSettings struct {
	At        value `mapstructure:"@"`
	Email     value `mapstructure:"email"`
	Directory value `mapstructure:"directory"`
	CAFile    value `mapstructure:"ca_file"`
	Dir       value `mapstructure:"dir"`
}

// read orders a certificate for each of the routes' hosts that no file covers.
func (s acmeSettings) read(r *yamldoc.Report, dir *folder, routes []policy.Route, files []tls.Certificate) *certs.ACME {
	acme := &certs.ACME{Account: s.readAccount(r, dir)}
	for _, host := range hostsOf(routes) {
		covers := func(cert tls.Certificate) bool { return cert.Leaf.VerifyHostname(host) == nil }
		switch {
		case slices.ContainsFunc(files, covers):
		case strings.HasPrefix(host, "*"):
			r.Warnf(s.At, "gets no certificate for the wildcard %s: list its names in the route's host, or add a certificate to tls.certificates", host)
		case !certs.CanOrder(acme.Directory, host):
			r.Warnf(s.At, "gets no certificate for %s, which is not a public name: add one to tls.certificates", host)
		default:
			acme.Hosts = append(acme.Hosts, host)
		}
	}
	return acme
}

func (s acmeSettings) readAccount(r *yamldoc.Report, dir *folder) certs.Account {
	account := certs.Account{
		Email:     r.NonEmpty(s.Email),
		Directory: cmp.Or(r.NonEmpty(s.Directory), certs.DefaultDirectory),
		Roots:     dir.readRoots(r, s.CAFile).text,
		Dir:       cmp.Or(dir.path(r, s.Dir), filepath.Join(dir.stateDir(), "acme")),
	}
	if parsed, err := mail.ParseAddress(account.Email); account.Email != "" && (err != nil || parsed.Address != account.Email) {
		r.Errorf(s.Email, "%q is not an email address: write one such as ops@example.com", account.Email)
	}
	if u, err := url.Parse(account.Directory); err != nil || u.Scheme != "https" || u.Host == "" {
		r.Errorf(s.Directory, "%q is not the https URL of a CA's directory: for a folder, use dir", account.Directory)
	}
	return account
}

// hostsOf returns the hosts that the routes name, sorted and each once.
func hostsOf(routes []policy.Route) (hosts []string) {
	for i := range routes {
		if host := routes[i].Host; host != "" {
			hosts = append(hosts, certs.Normalize(host))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
