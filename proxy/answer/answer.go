// Package answer writes what Sluice itself says to clients: its own responses,
// and the limit headers that it adds to a backend's.
package answer

import (
	"encoding/json"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"

	"sluice/proxy/request"
)

// An Answer is a response that Sluice gives itself. Unless it has a Document, its
// body is a problem document (RFC 9457) or, for a browser, a page.
type Answer struct {
	Status     int
	RetryAfter time.Duration // left out if 0
	Document   []byte        // JSON

	detail       sentence
	refusal      bool     // it names the limits that refused, and says when to come back
	authenticate []string // for WWW-Authenticate
	allowHeaders []string // for Access-Control-Allow-Headers
}

// A sentence is text that is escaped for both kinds of body.
type sentence struct{ json, html string }

func newSentence(text string) sentence {
	quoted, _ := json.Marshal(text) // a string always encodes
	return sentence{string(quoted[1 : len(quoted)-1]), html.EscapeString(text)}
}

// Problem returns an answer whose body gives the detail.
func Problem(status int, detail string) Answer {
	return Answer{Status: status, detail: newSentence(detail)}
}

// After returns the answer with a Retry-After.
func (a Answer) After(wait time.Duration) Answer {
	a.RetryAfter = wait
	return a
}

// Refusal is the answer to a request that its limits refuse for so long.
func Refusal(wait time.Duration) Answer {
	return Answer{Status: http.StatusTooManyRequests, RetryAfter: max(wait, time.Second), refusal: true}
}

// NeedsKey is the 401, which says where a key goes but not what was wrong with it.
func NeedsKey(from []request.Place) Answer {
	places := make([]string, len(from))
	for i, place := range from {
		places[i] = place.Describe()
	}
	a := Problem(http.StatusUnauthorized, "Send a valid API key "+strings.Join(places, " or ")+".")
	a.authenticate = []string{"ApiKey"}
	if slices.Contains(from, request.Place(request.Bearer{})) {
		a.authenticate = []string{"Bearer"}
	}
	return a
}

// Preflight allows the request that a CORS preflight asks about.
func Preflight(r *request.Request) Answer {
	return Answer{Status: http.StatusNoContent, allowHeaders: r.Header["Access-Control-Request-Headers"]}
}
