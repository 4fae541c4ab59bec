package budget

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// descriptorLimit is the most handles that Windows lets a process have.
func descriptorLimit() int64 { return 1 << 24 }

func systemMemory() int64 {
	status := struct { // MEMORYSTATUSEX
		length, _     uint32
		totalPhysical int64
		_             [6]uint64
	}{length: 64}
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status)))
	return status.totalPhysical
}
