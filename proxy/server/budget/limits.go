package budget

import (
	"math"
	"runtime/debug"
)

// ClientDescriptors is how many descriptors the proxy's clients may hold. The rest
// of the process's limit is for the admin listener, Redis, health checks and files.
func ClientDescriptors() int64 {
	limit := descriptorLimit()
	return limit - AdminDescriptors() - min(limit/4, 96+limit/48)
}

// AdminDescriptors is how many connections the admin listener may have.
func AdminDescriptors() int64 { return min(descriptorLimit()/32, 512) }

// DefaultMemory is a quarter of GOMEMLIMIT or, without that, of the memory of the
// container or the machine.
func DefaultMemory() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 { // a negative value only reads it
		return limit / 4
	}
	return systemMemory() / 4
}
