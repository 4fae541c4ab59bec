// Package answer writes what Sluice itself says to clients: its own responses,
// and the limit headers that it adds to a backend's.
package answer

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"sluice/limit"
	"sluice/proxy/challenge"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// An Answer is a response that Sluice gives itself. Unless it has a Document, its
// body is a problem document (RFC 9457) or, for a browser, a page.
type Answer struct {
	Status     int
	RetryAfter time.Duration // left out if 0
	Document   []byte        // JSON
	// Challenge, if set, makes the body the challenge of this issuer.
	Challenge *challenge.Issuer

	detail       string
	code         string   // for SDKs; by default the status's name
	refusal      bool     // it names the limits that refused, and says when to come back
	authenticate []string // for WWW-Authenticate
	allowHeaders []string // for Access-Control-Allow-Headers
}

// Problem returns an answer whose body gives the detail.
func Problem(status int, detail string) Answer {
	return Answer{Status: status, detail: detail}
}

// After returns the answer with a Retry-After.
func (a Answer) After(wait time.Duration) Answer {
	a.RetryAfter = wait
	return a
}

// Refusal is the answer to a request that its limits refuse for so long. The rule
// that refuses for longest gives it its status and message.
func Refusal(wait time.Duration, by *policy.Rule) Answer {
	a := Answer{
		Status: cmp.Or(by.Status, http.StatusTooManyRequests), RetryAfter: max(wait, time.Second),
		detail: by.Message, code: "rate_limit_exceeded", refusal: true,
	}
	if by.Limit.Spec().Algorithm == limit.Quota {
		a.code = "insufficient_quota"
	}
	return a
}

// Suspended is the 403 for a suspended customer.
func Suspended(reason string) Answer {
	return Answer{Status: http.StatusForbidden, detail: "This account is suspended: " + reason, code: "account_suspended"}
}

// NeedsKey is the 401, which says where a key goes but not what was wrong with it.
func NeedsKey(from []request.Place) Answer {
	places := make([]string, len(from))
	for i, place := range from {
		places[i] = place.Describe()
	}
	a := Problem(http.StatusUnauthorized, "Send a valid API key "+strings.Join(places, " or ")+".")
	a.code, a.authenticate = "invalid_api_key", []string{`ApiKey realm="api"`}
	if slices.Contains(from, request.Place(request.Bearer{})) {
		a.authenticate = []string{`Bearer realm="api"`}
	}
	return a
}

// Preflight allows the request that a CORS preflight asks about.
func Preflight(r *request.Request) Answer {
	return Answer{Status: http.StatusNoContent, allowHeaders: r.Header["Access-Control-Request-Headers"]}
}
