package cli

import (
	"crypto/x509"
	"strings"
	"time"

	"sluice/internal/terminal"
	"sluice/proxy/server"
	"sluice/proxy/server/certs"
)

func printCertificates(out columns, cfg server.Config) {
	if cfg.TLS == nil {
		return
	}
	out.row("CERTIFICATE FOR", "IS")
	for i, cert := range cfg.TLS.Certificates {
		state := "from a file, " + describeValidity(cert.Leaf)
		if i == 0 {
			state += "; also served for any other name"
		}
		out.row(terminal.Escape(strings.Join(certs.Names(cert.Leaf), ", ")), state)
	}
	if acme := cfg.TLS.ACME; acme != nil {
		for _, host := range acme.Hosts {
			out.row(host, "from "+acme.Directory+", kept in "+acme.Dir)
		}
	}
	out.row()
	if cfg.RedirectFrom != "" {
		out.row("Plain HTTP on " + cfg.RedirectFrom + " is redirected to HTTPS.")
		out.row()
	}
}

func describeValidity(leaf *x509.Certificate) string {
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		return "EXPIRED on " + leaf.NotAfter.Format(time.DateOnly)
	case now.Before(leaf.NotBefore):
		return "NOT VALID before " + leaf.NotBefore.Format(time.DateOnly)
	}
	return "valid until " + leaf.NotAfter.Format(time.DateOnly)
}
