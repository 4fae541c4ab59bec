//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package budget

import "golang.org/x/sys/unix"

func systemMemory() int64 {
	for _, name := range []string{"hw.memsize", "hw.physmem64", "hw.physmem"} { // each system has one of these
		if size, err := unix.SysctlUint64(name); err == nil {
			return int64(size)
		}
	}
	return 1 << 30
}
