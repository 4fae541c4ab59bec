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
