//go:build linux || darwin || freebsd

package spool

import (
	"os"
	"syscall"
)

// diskHasFree reports whether the temporary folder's disk has that many bytes left.
func diskHasFree(bytes int64) bool {
	var stat syscall.Statfs_t
	return syscall.Statfs(os.TempDir(), &stat) == nil && float64(stat.Bavail)*float64(stat.Bsize) >= float64(bytes)
}
