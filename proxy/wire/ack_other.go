//go:build !linux

package wire

import "syscall"

func joinAckToRequest(string, string, syscall.RawConn) error { return nil }
