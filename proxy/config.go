// Package proxy is a request's way through Sluice. The request moves forward
// through stages, each of which returns a value:
//
//  1. match: its route, client and charges (package policy)
//  2. admit: the limiter's decision, or the answer that ends the request
//  3. forward: the backend's response, or the answer to its failure (package backend)
//  4. settle: the charges are corrected to the real costs
//  5. write: the response is relayed, or the answer written (package answer)
//  6. report: the access log and the Observer
package proxy

import (
	"sluice/proxy/answer"
	"sluice/proxy/backend"
	"sluice/proxy/challenge"
	"sluice/proxy/policy"
)

// Config is everything that a reload can change about a request's way.
type Config struct {
	Table            *policy.Table
	Backends         []backend.Config
	RateLimitHeaders bool
	Access           Access
	Passes           challenge.Config
}

// applied is a Config in force. A request keeps the one that it began with.
type applied struct {
	Config
	pools    map[string]*backend.Pool
	needsKey answer.Answer
	issuer   *challenge.Issuer // nil if nothing has a challenge
}
