package cost

import (
	"net/http"
	"time"
)

// ignoresBody is part of the sources and meters that have no use for the body's bytes.
type ignoresBody struct{}

func (ignoresBody) ReadsBody() bool             { return false }
func (ignoresBody) Write(p []byte) (int, error) { return len(p), nil }

// bodySize is the source "bytes". It has no state, so it is its own meter.
type bodySize struct{ ignoresBody }

func (bodySize) String() string            { return "bytes" }
func (bodySize) Describe() string          { return "the bytes of the response's body" }
func (bodySize) Hidden() []string          { return nil }
func (s bodySize) Meter(http.Header) Meter { return s }

func (bodySize) Finish(end End) (int64, bool) { return whole(end.BodySize) }

// backendTime is the source "time". It has no state, so it is its own meter.
type backendTime struct{ ignoresBody }

func (backendTime) String() string            { return "time" }
func (backendTime) Describe() string          { return "the backend's milliseconds" }
func (backendTime) Hidden() []string          { return nil }
func (s backendTime) Meter(http.Header) Meter { return s }

// Finish rounds up to whole milliseconds.
func (backendTime) Finish(end End) (int64, bool) {
	return whole((end.Duration + time.Millisecond - 1).Milliseconds())
}

// whole returns n as a cost, if it is in range.
func whole(n int64) (int64, bool) {
	if n < 0 || n > Max {
		return 0, false
	}
	return n, true
}
