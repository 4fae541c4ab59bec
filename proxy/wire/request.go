package wire

import (
	"context"
	"net/http"
	"strings"
)

// A Client is the connection that requests come on.
type Client struct {
	Joiner   *Joiner
	Lifetime context.Context // done when the connection closes
}

type clientKey struct{}

// WithClient marks the requests under ctx as those of one connection.
func WithClient(ctx context.Context, c *Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// clientOf returns nil for a request that is not marked.
func clientOf(r *http.Request) *Client {
	c, _ := r.Context().Value(clientKey{}).(*Client)
	return c
}

// Lifetime identifies the connection that r came on, and is done when that
// closes. An unmarked request counts as a connection of its own.
func Lifetime(r *http.Request) context.Context {
	if c := clientOf(r); c != nil {
		return c.Lifetime
	}
	return r.Context()
}

// IsGRPC reports whether r is a gRPC call, which may rightly be silent for
// long in either direction. gRPC-Web is ordinary HTTP.
func IsGRPC(r *http.Request) bool {
	if r.ProtoMajor != 2 {
		return false
	}
	rest, ok := strings.CutPrefix(r.Header.Get("Content-Type"), "application/grpc")
	return ok && !strings.HasPrefix(rest, "-")
}
