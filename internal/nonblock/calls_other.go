//go:build unix && !linux

package nonblock

import (
	"errors"
	"syscall"
)

// Only Linux has a stable interface for raw calls. These rely on package net's
// sockets being non-blocking, as the tests check.

func receive(fd uintptr, p []byte) (int, syscall.Errno) { return withErrno(syscall.Read(int(fd), p)) }

func peek(fd uintptr) syscall.Errno {
	_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	_, errno := withErrno(0, err)
	return errno
}

func send(fd uintptr, p []byte) (int, syscall.Errno) { return withErrno(syscall.Write(int(fd), p)) }

func withErrno(n int, err error) (int, syscall.Errno) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return n, errno
}
