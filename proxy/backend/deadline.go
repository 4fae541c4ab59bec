package backend

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

var grpcTimeoutUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// grpcDeadline is when a gRPC call runs out of time, or zero. A server resets the stream
// then, which its client must see as DEADLINE_EXCEEDED and not as a broken backend.
type grpcDeadline time.Time

func grpcDeadlineOf(h http.Header, start time.Time) grpcDeadline {
	timeout := h.Get("Grpc-Timeout")
	if timeout == "" {
		return grpcDeadline{}
	}
	n, err := strconv.ParseInt(timeout[:len(timeout)-1], 10, 64)
	unit := grpcTimeoutUnits[timeout[len(timeout)-1]]
	if err != nil || unit == 0 || n < 0 || n > int64(math.MaxInt64/unit) {
		return grpcDeadline{}
	}
	return grpcDeadline(start.Add(time.Duration(n) * unit))
}

func (d grpcDeadline) passed() bool { return !time.Time(d).IsZero() && time.Until(time.Time(d)) <= 0 }

// apply changes the outcome of a round trip, so that a break after the deadline counts as a timeout.
func (d grpcDeadline) apply(res *http.Response, err error) (*http.Response, error) {
	switch {
	case err != nil && !isDialError(err) && !errors.Is(err, context.Canceled) && d.passed():
		return nil, errTimeout
	case err == nil && !time.Time(d).IsZero() && res.Body != http.NoBody:
		res.Body = &deadlineBody{res.Body, res, d}
	}
	return res, err
}

type deadlineBody struct {
	io.ReadCloser
	response *http.Response
	deadline grpcDeadline
}

func (b *deadlineBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF && !errors.Is(err, context.Canceled) && b.deadline.passed() {
		b.response.Trailer = http.Header{"Grpc-Status": {"4"}, "Grpc-Message": {"deadline exceeded"}}
		return n, io.EOF
	}
	return n, err
}
