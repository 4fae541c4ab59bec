package backend

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"sluice/proxy/backend/http1"
	"sluice/proxy/backend/queue"
	"sluice/proxy/backend/spool"
)

// StatusClientLeft is the status of a request that nobody waits for any more, as nginx logs it.
const StatusClientLeft = 499

// Failure is why a request got no answer from a backend. Nothing has been
// written to the client: the caller answers with Status and logs Cause.
type Failure struct {
	Status int
	Cause  error
	// Delivered is true if the request may have reached a backend.
	Delivered  bool
	RetryAfter time.Duration
	// BackendTime is how long a delivered request was at the backend.
	BackendTime time.Duration
}

// ErrTooManyDelayed is the Cause of a request that would exceed MaxDelayed.
var ErrTooManyDelayed = errors.New("too many requests are waiting out a delay")

var (
	errClientLeft = errors.New("the client hung up")
	errTimeout    = errors.New("no answer within the backend's timeout")
	errUpgrade    = errors.New("the backend switched to a protocol that was not requested")
	errMalformed  = errors.New("the request cannot be written as HTTP/1.1")
	errBlocked    = errors.New("the client has been blocked")
	errCutOff     = errors.New("the transfer was too slow to keep its slot while others waited")
	errAborted    = errors.New("the request was aborted")
	errStatus     = errors.New("the backend sent an invalid status")
)

// dialError is a failure to connect, so the request surely did not run.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func isDialError(err error) bool {
	_, is := errors.AsType[dialError](err)
	return is
}

// uploadError is a failure to read the client's request body.
type uploadError struct{ error }

func (e uploadError) Error() string { return "reading the upload: " + e.error.Error() }
func (e uploadError) Unwrap() error { return e.error }

// failure is the one place where an error becomes a status.
func (s *sender) failure(err error) *Failure {
	f := &Failure{Status: http.StatusBadGateway, Cause: err, Delivered: s.delivered}
	if f.Delivered {
		f.BackendTime = s.backendTime()
	}
	_, upload := errors.AsType[uploadError](err)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	_, diskFailed := errors.AsType[spool.ReadError](err)
	switch {
	case errors.Is(err, errBlocked):
		f.Status = http.StatusForbidden
	case tooLong: // a backend may have seen its start, but never a whole request
		f.Status, f.Delivered = http.StatusRequestEntityTooLarge, false
	case diskFailed:
		f.Status, f.RetryAfter = http.StatusServiceUnavailable, time.Second
	case upload && errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, errCutOff):
		f.Status = http.StatusRequestTimeout
	case upload && s.request.in.Context().Err() != nil, errors.Is(err, errClientLeft):
		f.Status = StatusClientLeft
	case upload, errors.Is(err, errMalformed):
		f.Status = http.StatusBadRequest
	case errors.Is(err, queue.ErrFull), errors.Is(err, queue.ErrTimeout), errors.Is(err, queue.ErrBusy):
		f.Status, f.RetryAfter = http.StatusServiceUnavailable, time.Second
	case errors.Is(err, ErrTooManyDelayed):
		f.Status, f.RetryAfter = http.StatusServiceUnavailable, s.request.Delay
	case errors.Is(err, errTimeout), errors.Is(err, http1.ErrStalled):
		f.Status = http.StatusGatewayTimeout
	}
	if len(s.tried) > 0 && (f.Status == http.StatusBadGateway || f.Status == http.StatusGatewayTimeout) {
		f.Cause = fmt.Errorf("%s: %w", s.lastTried().name, err)
	}
	return f
}
