package proxy

import (
	"errors"
	"net/http"

	"sluice/proxy/answer"
	"sluice/proxy/backend"
	"sluice/proxy/policy"
)

// send hands an admitted request to its backend, and returns when the response's headers have come.
func (p *Proxy) send(w http.ResponseWriter, r *http.Request, config *applied, s *requestState) (*backend.Response, *backend.Failure) {
	m := &s.Match
	s.headers = outgoingHeaders{in: r, match: m, peer: s.Request.Peer, ipHeader: config.Table.Addresses().Header()}
	if !m.Client.ViaProxy && r.Header[s.headers.ipHeader] != nil {
		p.log.ignoredIPHeader(s.headers.ipHeader, m.Client.Addr)
	}
	return config.pools[m.Route.Backend].Send(w, r, backend.Request{
		Target: m.Routing.BackendTarget(), Client: m.Client.Name(), Delay: s.receipt.Delay, Header: &s.headers,
	})
}

// failureReplies has one for each status of a backend.Failure.
var failureReplies = map[int]reply{
	backend.StatusClientLeft:      {answer.Answer{Status: backend.StatusClientLeft}, OutcomeClientGone},
	http.StatusBadRequest:         {answer.Problem(http.StatusBadRequest, "The request's body is broken."), OutcomeBadRequest},
	http.StatusRequestTimeout:     {answer.Problem(http.StatusRequestTimeout, "The request's body stopped arriving."), OutcomeBadRequest},
	http.StatusBadGateway:         {answer.Problem(http.StatusBadGateway, "The server behind this proxy gave no valid answer."), OutcomeBackendError},
	http.StatusServiceUnavailable: unavailable,
	http.StatusGatewayTimeout:     {answer.Problem(http.StatusGatewayTimeout, "The server behind this proxy did not answer in time."), OutcomeBackendError},
}

func replyTo(f *backend.Failure) reply {
	own := failureReplies[f.Status]
	own.RetryAfter = f.RetryAfter
	return own
}

// backendsFault reports whether a failure is the backend's, and not the client's or a limit's.
func backendsFault(f *backend.Failure) bool {
	return f.Status >= http.StatusInternalServerError && !errors.Is(f.Cause, backend.ErrTooManyDelayed)
}

// endingOf makes a backend that fails to answer look to refund_on like one that answers 5xx.
func endingOf(f *backend.Failure) policy.Ending {
	ending := policy.Ending{Undelivered: !f.Delivered}
	if backendsFault(f) {
		ending.Status = f.Status
	}
	return ending
}
