package proxy

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"sluice/proxy/answer"
	"sluice/proxy/backend"
	"sluice/proxy/backend/queue"
	"sluice/proxy/backend/spool"
	"sluice/proxy/policy"
)

// send hands an admitted request to its backend, and returns when the response's headers have come.
func (p *Proxy) send(w http.ResponseWriter, r *http.Request, config *applied, s *requestState) (*backend.Response, *backend.Failure) {
	m := &s.Match
	s.headers = outgoingHeaders{in: r, match: m, peer: s.Request.Peer, ipHeader: config.Table.Addresses().Header()}
	if !m.Client.ViaProxy && r.Header[s.headers.ipHeader] != nil {
		p.log.ignoredIPHeader(s.headers.ipHeader, m.Client.Addr)
	}
	pool := config.pools[m.Route.Backend]
	out := backend.Request{Target: m.Routing.BackendTarget(), Client: m.Client.Name(), Delay: s.receipt.Delay, Header: &s.headers}
	if out.Handle = &s.running.handle; r.ContentLength != 0 {
		out.MaxBody = maxBodyOf(config.Table, m)
	}
	if pool.Capped() {
		out.Turn = turnOf(r, config, m)
	}
	return pool.Send(w, r, out)
}

// maxBodyOf is the lowest max_body of the routes that the request could be meant for, so that no
// spelling of its path lifts the bound. It is 0 if they have none.
func maxBodyOf(table *policy.Table, m *policy.Match) int64 {
	lowest := m.Route.MaxBody
	for _, i := range m.Routing.Binding {
		if most := table.Config().Routes[i].MaxBody; most > 0 && (lowest == 0 || most < lowest) {
			lowest = most
		}
	}
	return lowest
}

// Buffered returns the memory and disk that the bodies of requests and responses take now.
func (p *Proxy) Buffered() spool.Size { return p.backends.Buffered() }

// turnOf places a request in its backend's queue. A key is a network of its own, and a
// pass is one client in the network where it was earned.
func turnOf(r *http.Request, config *applied, m *policy.Match) queue.Client {
	turn := queue.Client{Name: m.Client.Name(), Priority: config.Table.HasPriority(m)}
	if m.Client.KeyID == "" {
		turn.Name, turn.Network = cmp.Or(m.Client.Pass.Name, turn.Name), m.Client.Network()
	}
	turn.CanChallenge = config.issuer != nil && !turn.Priority && answer.AsksForPage(r)
	return turn
}

// failureReplies has one for each status of a backend.Failure.
var failureReplies = map[int]reply{
	backend.StatusClientLeft:         {answer.Answer{Status: backend.StatusClientLeft}, OutcomeClientGone},
	http.StatusBadRequest:            {answer.Problem(http.StatusBadRequest, "The request's body is broken."), OutcomeBadRequest},
	http.StatusForbidden:             blocked,
	http.StatusRequestTimeout:        {answer.Problem(http.StatusRequestTimeout, "The request's body stopped arriving, or came too slowly."), OutcomeBadRequest},
	http.StatusRequestEntityTooLarge: {answer.Problem(http.StatusRequestEntityTooLarge, "The request's body is too large."), OutcomeBadRequest},
	http.StatusBadGateway:            {answer.Problem(http.StatusBadGateway, "The server behind this proxy gave no valid answer."), OutcomeBackendError},
	http.StatusServiceUnavailable:    unavailable,
	http.StatusGatewayTimeout:        {answer.Problem(http.StatusGatewayTimeout, "The server behind this proxy did not answer in time."), OutcomeBackendError},
}

// busyRetry is when a visitor who cannot solve the challenge is told to try again.
const busyRetry = 10 * time.Second

func replyTo(f *backend.Failure, config *applied) reply {
	if errors.Is(f.Cause, queue.ErrBusy) {
		return reply{answer.Answer{Status: f.Status, RetryAfter: busyRetry, Challenge: config.issuer}, OutcomeChallenged}
	}
	own := failureReplies[f.Status]
	own.RetryAfter = f.RetryAfter
	return own
}

// backendsFault reports whether a failure is the backend's, and not the client's, a limit's or a challenge.
func backendsFault(f *backend.Failure) bool {
	return f.Status >= http.StatusInternalServerError && !errors.Is(f.Cause, backend.ErrTooManyDelayed) && !errors.Is(f.Cause, queue.ErrBusy)
}

// endingOf makes a backend that fails to answer look to refund_on like one that answers 5xx.
func endingOf(f *backend.Failure) policy.Ending {
	ending := policy.Ending{Undelivered: !f.Delivered}
	if backendsFault(f) {
		ending.Status = f.Status
	}
	return ending
}
