package server

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sluice/proxy/server/certs"
)

// redirect serves the plain HTTP listener. It answers ACME's challenges, and sends
// every other request to the same URL on HTTPS.
type redirect struct {
	certificates         *certs.Store
	plainPort, httpsPort string // as bound
}

func newRedirect(certificates *certs.Store, plain, https net.Addr) redirect {
	port := func(addr net.Addr) string { return strconv.Itoa(int(addrPortOf(addr).Port())) }
	return redirect{certificates, port(plain), port(https)}
}

func (d redirect) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked := url.URL{Host: r.Host}
	if d.certificates.AnswerChallenge(asked.Hostname(), w, r) {
		return
	}
	target := r.RequestURI
	if r.URL.IsAbs() {
		target = r.URL.RequestURI()
	}
	if asked.Hostname() == "" || !strings.HasPrefix(target, "/") {
		http.Error(w, "This port only redirects to HTTPS, and needs a host and a path for that.", http.StatusBadRequest)
		return
	}
	w.Header().Set("Location", "https://"+d.httpsHost(asked)+target)
	w.WriteHeader(http.StatusPermanentRedirect)
}

// httpsHost names the HTTPS listener's port only to a client that asked for the plain
// listener's own. Any other came through a port mapping, such as Docker's, and then
// the public port is taken to be 443.
func (d redirect) httpsHost(asked url.URL) string {
	port := "443"
	if cmp.Or(asked.Port(), "80") == d.plainPort {
		port = d.httpsPort
	}
	return strings.TrimSuffix(net.JoinHostPort(asked.Hostname(), port), ":443")
}
