package backend

import (
	"context"
	"errors"
	"net/http"

	"sluice/proxy/wire"
)

// RoundTrip sends the request, moving on to the next URL while that is safe.
func (c *call) RoundTrip(out *http.Request) (*http.Response, error) {
	var e *endpoint
	signedIn := c.currentSignIn()
	if signedIn != nil {
		e = signedIn.endpoint
	} else {
		e = c.pick()
	}
	for {
		c.tried = append(c.tried, e)
		c.setEndpoint(e)
		if signedIn == nil && signsConnectionIn(c.in.Header) {
			signedIn = c.beginSignIn(e)
		}
		res, err := c.send(out, e, signedIn)
		if err == nil && signedIn != nil {
			c.pool.noteChallenge(res.Header)
		}
		if err == nil || !c.mayMoveOn(err) {
			return c.outcome(res, err)
		}
		c.hangUp()
		if e, signedIn = c.pick(), nil; e == nil {
			return nil, err
		}
	}
}

// mayMoveOn reports whether another URL can have the request. One that was hung
// up on gets only a second chance, in case it is what crashes the backend.
func (c *call) mayMoveOn(err error) bool {
	if c.conn != nil {
		return len(c.tried) == 1 && c.mayResend()
	}
	return isDialError(err) && !c.timedOut.Load() && !c.upload.begun()
}

// outcome ends the wait for the response's headers, and names the true cause
// of an error: a round trip knows only that its connection broke.
func (c *call) outcome(res *http.Response, err error) (*http.Response, error) {
	uploadErr := c.upload.detach()
	c.watchdog.Disarm()
	switch {
	case uploadErr != nil:
		return nil, uploadErr
	case c.timedOut.Load():
		return nil, errTimeout
	case errors.Is(err, context.Canceled) && c.in.Context().Err() != nil:
		return nil, errClientLeft
	}
	return res, err
}

func (c *call) send(out *http.Request, e *endpoint, signedIn *signIn) (*http.Response, error) {
	maxIdle := forever
	switch {
	case signedIn != nil: // only its own connection will do, however old
		c.home = &signedIn.idle
	case e.h2c && !c.websocket, e.tls != nil && wire.IsGRPC(c.in):
		return c.sendHTTP2(out, e)
	case c.repeatable():
		c.home = &e.idle
	default:
		c.home, maxIdle = &e.idle, freshFor
	}
	if c.conn = c.home.take(maxIdle); c.conn != nil {
		res, err := c.sendHTTP1(out, e)
		if err == nil || !c.mayResend() {
			return res, err
		}
		c.hangUp()
	}
	var err error
	if c.conn, err = e.open(context.Background()); err != nil {
		return nil, err
	}
	return c.sendHTTP1(out, e)
}

// mayResend reports whether a request whose connection broke can be sent on
// another: it cannot have run, or it can run twice.
func (c *call) mayResend() bool {
	if c.timedOut.Load() || c.conn.received > 0 || c.upload.begun() {
		return false
	}
	return !c.conn.sent || c.repeatable()
}

func (c *call) sendHTTP1(out *http.Request, e *endpoint) (*http.Response, error) {
	c.aim(out, e)
	if c.upload == nil {
		c.watchdog.Arm(c.settings.Timeout, nil)
	} else {
		c.conn.socket.SetStallTimeout(c.settings.stallTimeout())
	}
	res, err := c.conn.RoundTrip(out)
	c.delivered = c.delivered || err == nil || c.conn.sent
	return res, err
}

func (c *call) sendHTTP2(out *http.Request, e *endpoint) (*http.Response, error) {
	ctx := out.Context()
	if wire.IsGRPC(c.in) && c.settings.MaxInFlight == 0 {
		ctx = c.in.Context() // cancelling is part of gRPC, and there is no slot to keep
	}
	ctx, c.cancel = context.WithCancel(ctx)
	c.aim(out, e)
	if c.upload == nil {
		c.watchdog.Arm(c.settings.Timeout, nil)
	} else {
		c.watchdog.Arm(c.settings.stallTimeout(), nil)
	}
	res, err := e.multiplexed.RoundTrip(out.WithContext(ctx))
	c.delivered = c.delivered || !isDialError(err)
	return res, err
}
