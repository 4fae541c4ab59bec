package backend

import (
	"net/http"
	"slices"
)

func isGRPCResponse(h http.Header) bool {
	return hasPrefixFold(h.Get("Content-Type"), "application/grpc")
}

// speaksGRPC reports whether the backend has shown that it serves gRPC. Any client can
// claim to make a call, so until then a call counts as an upload that fits in no buffer.
func (s *settings) speaksGRPC() bool {
	return slices.ContainsFunc(s.endpoints, func(e *endpoint) bool { return e.answeredGRPC.Load() })
}

func (s *sender) sendGRPC(out *http.Request, e *endpoint) (*http.Response, error) {
	res, err := grpcDeadlineOf(s.request.in.Header, s.started).apply(s.sendHTTP2(out, e, &e.grpc))
	if err == nil && isGRPCResponse(res.Header) {
		e.answeredGRPC.Store(true)
		s.slot.excuseUpload()
	}
	return res, err
}
