// Package hosts tells which hosts stand for this machine. A host has no port or brackets.
package hosts

import (
	"net"
	"net/netip"
	"strings"
)

// IsLoopback reports whether only this machine can reach the host.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

// IsWildcard reports whether a listener on the host is on every interface.
func IsWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// Reachable returns a HOST:PORT at which this machine reaches a listener.
func Reachable(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if IsWildcard(host) {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}
