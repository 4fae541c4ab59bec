package proxy

import (
	"time"

	"sluice/limit"
	"sluice/proxy/policy"
	"sluice/proxy/request"
)

// Observer is told about every request, once, on the request's goroutine. It
// must not keep the Event or anything that the Event points to, strings aside.
type Observer interface{ Observe(*Event) }

// Event is a request and what became of it.
type Event struct {
	Request     request.Request
	Match       policy.Match
	Outcome     Outcome
	Status      int // 499 when the client left before its answer
	Duration    time.Duration
	BackendTime time.Duration // 0 for a request that no backend got
	BodySize    int64         // of the response

	decision *limit.Decision
}

// Usage returns the period of charge i as the request left it, if that is of a metered quota and the store has told it.
func (e *Event) Usage(i int) (limit.Usage, bool) {
	if e.decision == nil || !e.Match.Charges[i].Asked { // the decision may be an earlier request's
		return limit.Usage{}, false
	}
	return e.decision.Usage(i)
}

// RouteName is "" for a request without a route.
func (e *Event) RouteName() string {
	if e.Match.Route == nil {
		return ""
	}
	return e.Match.Route.Name
}

// Outcome says how a request ended.
type Outcome uint8

// The outcomes. They run from 0 to Outcomes-1, so they can index an array.
const (
	OutcomeForwarded    Outcome = iota // a backend answered
	OutcomeRefused                     // 429 from a limit
	OutcomeUnauthorized                // 401 for want of a key
	OutcomeBlocked                     // 403 from clients.block
	OutcomeNoRoute                     // 404
	OutcomeBadRequest                  // a bad path, or an upload that broke or stalled
	OutcomeUsage                       // an answer at usage_path
	OutcomeUnavailable                 // 503: the store is down, or too many requests wait
	OutcomeBackendError                // 502 or 504
	OutcomeClientGone                  // the client left before its answer
	OutcomeChallenged                  // sent the challenge, by a limit or a busy backend
	OutcomeSuspended                   // 403 for a suspended customer

	Outcomes = iota
)

var outcomeNames = [Outcomes]string{
	"forwarded", "refused", "unauthorized", "blocked", "no_route",
	"bad_request", "usage", "unavailable", "backend_error", "client_gone", "challenged", "suspended",
}

// String returns the name used in logs and metric labels.
func (o Outcome) String() string { return outcomeNames[o] }
