package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"sluice/internal/hosts"
)

// A guard decides who may use the dashboard and the API.
type guard struct {
	loopback bool                              // the listener cannot be reached from another machine
	token    atomic.Pointer[[sha256.Size]byte] // hashed, so that comparing hides its length too; nil for none
}

var (
	errNoToken      = &ProblemError{Status: http.StatusUnauthorized, Detail: "the admin token is missing: send it as Authorization: Bearer TOKEN"}
	errWrongToken   = &ProblemError{Status: http.StatusUnauthorized, Detail: "the admin token is wrong"}
	errNotLoopback  = &ProblemError{Status: http.StatusForbidden, Detail: "admin.listen is not a loopback address, so the dashboard and the API need admin.token in the config"}
	errForeignHost  = &ProblemError{Status: http.StatusForbidden, Detail: "without admin.token, the dashboard and the API answer only to localhost or a loopback address"}
	errForeignPages = &ProblemError{Status: http.StatusForbidden, Detail: "the admin API does not answer pages of another origin"}
)

func (g *guard) setToken(token string) {
	if strings.TrimSpace(token) == "" {
		g.token.Store(nil)
		return
	}
	sum := hashToken(token)
	g.token.Store(&sum)
}

// hashToken drops white space around the token, as HTTP does around a header's
// value: a secret read from a file often ends in a newline.
func hashToken(token string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.TrimSpace(token)))
}

// check returns why r is turned away, or nil.
func (g *guard) check(r *http.Request) *ProblemError {
	if origin := r.Header.Get("Origin"); origin != "" {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host) {
			return errForeignPages
		}
	}
	want := g.token.Load()
	if want == nil {
		switch {
		case !g.loopback:
			return errNotLoopback
		case !isLoopback(r.Host): // a page whose own name was pointed at 127.0.0.1
			return errForeignHost
		}
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return errNoToken
	}
	if got := hashToken(token); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return errWrongToken
	}
	return nil
}

// protect puts the guard before a handler of the API.
func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hadToken := g.token.Load() != nil // a reload may set or remove it during the check
		problem := g.check(r)
		if hadToken && g.token.Load() != nil {
			r = r.WithContext(context.WithValue(r.Context(), tokenChecked{}, true))
		}
		// A browser sends no Origin for another site's link or image, but it sends this.
		if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
			problem = errForeignPages
		}
		if problem != nil {
			problem.write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isLoopback reports whether a host, with or without a port, names this machine alone.
func isLoopback(hostPort string) bool {
	return hosts.IsLoopback((&url.URL{Host: hostPort}).Hostname())
}
