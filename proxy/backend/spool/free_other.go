//go:build !(linux || darwin || freebsd)

package spool

// diskHasFree cannot tell here, so a full disk shows only when a write fails.
func diskHasFree(int64) bool { return true }
