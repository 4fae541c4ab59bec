//go:build unix

package budget

import (
	"math"
	"syscall"
)

// descriptorLimit is the soft limit, which Go raises to the hard one at start.
func descriptorLimit() int64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for bad arguments
	return int64(min(limit.Cur, math.MaxInt32))
}
