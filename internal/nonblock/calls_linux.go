package nonblock

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// With MSG_DONTWAIT these calls never sleep, so the scheduler need not know of them, and no
// signal interrupts them. They also skip the file layer that read and write go through.

func receive(fd uintptr, p []byte) (int, syscall.Errno) { return receiveWith(0, fd, p) }

func peek(fd uintptr) syscall.Errno {
	_, errno := receiveWith(unix.MSG_PEEK, fd, make([]byte, 1))
	return errno
}

func receiveWith(flags, fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags|unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

func send(fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}
