package backend

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"sluice/proxy/backend/http1"
	"sluice/proxy/wire"
)

// freshFor is how long an idle connection is trusted with a request that
// cannot be repeated. No backend's keep-alive timeout is this short, so the
// request never meets a connection that is just being closed.
const freshFor = 250 * time.Millisecond

// sender gets one request to a backend. It chooses the URL and the connection,
// and tries others while that is safe.
type sender struct {
	pool     *Pool
	settings *settings
	request  outgoing
	slot     slot
	lease    lease

	tried     []*endpoint
	firstTry  [1]*endpoint // backs tried, to save an allocation
	upgrade   string       // the protocol that the request asks to switch to, if any
	delivered bool
	started   time.Time // when the request got its slot

	// The outcome of RoundTrip.
	response *http.Response
	body     io.ReadCloser
	err      error
}

func (s *sender) init(p *Pool, w http.ResponseWriter, r *http.Request, req Request) {
	s.pool, s.tried = p, s.firstTry[:0]
	s.request.init(w, r, req)
	s.lease.watchdog.Interrupt = s.lease.interrupt
}

func (s *sender) lastTried() *endpoint { return s.tried[len(s.tried)-1] }

// RoundTrip keeps the response from httputil, whose first pass ends here.
func (s *sender) RoundTrip(out *http.Request) (*http.Response, error) {
	s.request.upload.attach(&s.lease, s.settings)
	if asked := out.Header["Upgrade"]; asked != nil {
		s.upgrade = asked[0]
	}
	if s.settings.MaxInFlight == 0 {
		s.lease.allowEviction(s.request.in)
	}
	res, err := s.tryURLs(out)
	if s.err = s.endWait(err); s.err == nil {
		s.response, s.body = res, res.Body
	}
	return nil, errStopPass
}

func (s *sender) tryURLs(out *http.Request) (*http.Response, error) {
	in, client, signIns := s.request.in, s.request.Client, &s.pool.signIns
	var e *endpoint
	signedIn := signIns.find(in, client)
	if signedIn != nil {
		e = signedIn.endpoint
	} else {
		e = s.pool.pick(s.settings, client, nil)
	}
	for {
		s.tried = append(s.tried, e)
		s.slot.countAt(e)
		if signedIn == nil && signsConnectionIn(in.Header) {
			signedIn = signIns.begin(in, client, e)
		}
		res, err := s.tryURL(out, e, signedIn)
		if err == nil && signedIn != nil {
			signIns.noteChallenge(res.Header)
		}
		if err == nil || !s.mayTryNextURL(err) {
			return res, err
		}
		s.lease.release()
		if e, signedIn = s.pool.pick(s.settings, client, s.tried), nil; e == nil {
			return nil, err
		}
	}
}

// mayTryNextURL reports whether another URL can have the request. One whose
// connection broke gets only a second chance, in case it is what crashes the backend.
func (s *sender) mayTryNextURL(err error) bool {
	if s.lease.conn != nil {
		return len(s.tried) == 1 && s.mayResend()
	}
	return isDialError(err) && !s.lease.timedOut.Load() && !s.request.upload.begun()
}

// mayResend reports whether a request whose connection broke can be sent on
// another: it cannot have run, or it can run twice.
func (s *sender) mayResend() bool {
	if s.lease.timedOut.Load() || s.lease.conn.Received() || s.request.upload.begun() {
		return false
	}
	return !s.lease.conn.Sent() || s.request.repeatable()
}

// endWait ends the wait for the response's headers, and returns the true cause
// of an error: a round trip knows only that its connection broke.
func (s *sender) endWait(err error) error {
	uploadErr := s.request.upload.detach()
	s.lease.watchdog.Disarm()
	switch {
	case uploadErr != nil:
		return uploadErr
	case s.lease.timedOut.Load() && s.lease.evicted():
		return errClientLeft
	case s.lease.timedOut.Load():
		return errTimeout
	case errors.Is(err, context.Canceled) && (s.request.in.Context().Err() != nil || wire.Lifetime(s.request.in).Err() != nil):
		return errClientLeft
	}
	return err
}

// tryURL sends the request to e, on an idle connection or else a new one.
func (s *sender) tryURL(out *http.Request, e *endpoint, signedIn *signIn) (*http.Response, error) {
	l, maxIdle := &s.lease, http1.AnyAge
	switch {
	case signedIn != nil: // only its own connection will do, however old
		l.returnTo = &signedIn.idle
	case e.takesGRPC && wire.IsGRPC(s.request.in):
		return s.sendGRPC(out, e)
	case e.h2c && s.upgrade == "":
		return s.sendHTTP2(out, e, &e.http2)
	case s.request.repeatable():
		l.returnTo = &e.idle
	default:
		l.returnTo, maxIdle = &e.idle, freshFor
	}
	for l.conn = l.returnTo.Take(maxIdle); l.conn != nil; l.conn = l.returnTo.Take(maxIdle) {
		res, err := s.sendHTTP1(out, e)
		if err == nil || !s.mayResend() {
			return res, err
		}
		if l.release(); !errors.Is(err, http1.ErrStale) {
			break
		}
	}
	var err error
	if l.conn, err = e.openHTTP1(wire.Lifetime(s.request.in)); err != nil {
		return nil, err
	}
	return s.sendHTTP1(out, e)
}

func (s *sender) sendHTTP1(out *http.Request, e *endpoint) (*http.Response, error) {
	conn, streamed := s.lease.conn, s.request.upload != nil
	s.request.setURLAndBody(out, e)
	conn.UseBudget(s.request.in.Context())
	if streamed {
		conn.Socket().SetStallTimeout(s.settings.stallTimeout())
	} else {
		s.lease.watchdog.Arm(s.settings.Timeout, nil)
	}
	res, err := conn.RoundTrip(out, streamed || out.ContentLength > smallBody)
	s.delivered = s.delivered || err == nil || conn.Sent()
	return res, err
}

func (s *sender) sendHTTP2(out *http.Request, e *endpoint, conns *http2Conns) (*http.Response, error) {
	ctx := out.Context()
	if wire.IsGRPC(s.request.in) && s.settings.MaxInFlight == 0 {
		ctx = s.request.in.Context() // cancelling is part of gRPC, and there is no slot to keep
	}
	ctx, s.lease.cancel = context.WithCancel(ctx)
	s.request.setURLAndBody(out, e)
	keepDoubleSlash(out)
	if s.request.upload == nil {
		s.lease.watchdog.Arm(s.settings.Timeout, nil)
	} else {
		s.lease.watchdog.Arm(s.settings.stallTimeout(), nil)
	}
	res, err := conns.RoundTrip(out.WithContext(ctx))
	s.delivered = s.delivered || !isDialError(err)
	return res, err
}
