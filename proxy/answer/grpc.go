package answer

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
)

// gRPC's status codes.
const (
	invalidArgument   = "3"
	deadlineExceeded  = "4"
	permissionDenied  = "7"
	resourceExhausted = "8"
	unimplemented     = "12"
	unavailable       = "14"
	unauthenticated   = "16"
)

var grpcCodes = map[int]string{
	http.StatusBadRequest:            invalidArgument,
	http.StatusUnauthorized:          unauthenticated,
	http.StatusForbidden:             permissionDenied,
	http.StatusNotFound:              unimplemented,
	http.StatusRequestTimeout:        deadlineExceeded,
	http.StatusRequestEntityTooLarge: resourceExhausted,
	http.StatusGatewayTimeout:        deadlineExceeded,
}

// writeGRPC answers a gRPC call in the form that its specification calls Trailers-Only.
// Its HTTP status is 200, because gRPC clients read grpc-status under no other.
func (a *Answer) writeGRPC(w http.ResponseWriter) {
	code := cmp.Or(grpcCodes[a.Status], unavailable)
	if a.refusal {
		code = resourceExhausted
	}
	h := w.Header()
	h.Set("Content-Type", "application/grpc")
	h.Set("Grpc-Status", code)
	h.Set("Grpc-Message", url.PathEscape(string(a.appendDetail(nil, func(text string) string { return text }))))
	if a.RetryAfter > 0 {
		h.Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(1000*wholeSeconds(a.RetryAfter), 10))
	}
	w.WriteHeader(http.StatusOK)
}
