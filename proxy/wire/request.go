package wire

import (
	"net/http"
	"strings"
)

// IsGRPC reports whether r is a gRPC call, which may rightly be silent for
// long in either direction. gRPC-Web is ordinary HTTP.
func IsGRPC(r *http.Request) bool {
	if r.ProtoMajor != 2 {
		return false
	}
	rest, ok := strings.CutPrefix(r.Header.Get("Content-Type"), "application/grpc")
	return ok && !strings.HasPrefix(rest, "-")
}
