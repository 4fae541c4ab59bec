package budget

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func systemMemory() int64 {
	var info syscall.Sysinfo_t
	_ = syscall.Sysinfo(&info) // it fails only for a bad pointer
	return min(int64(info.Totalram)*int64(info.Unit), cgroupMemory(os.DirFS("/")))
}

// cgroupMemory is the lowest memory limit of the process's control group and its
// parents, which is how Docker, Kubernetes and systemd set one. See cgroups(7).
func cgroupMemory(root fs.FS) int64 {
	lowest := int64(math.MaxInt64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // without the file there is no limit
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		switch {
		case controllers == "": // version 2
			lowest = min(lowest, lowestLimit(root, "sys/fs/cgroup", group, "memory.max"))
		case slices.Contains(strings.Split(controllers, ","), "memory"):
			lowest = min(lowest, lowestLimit(root, "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
		}
	}
	return lowest
}

// lowestLimit skips the groups that have no limit, or that a container cannot see.
func lowestLimit(root fs.FS, mount, group, file string) int64 {
	lowest := int64(math.MaxInt64)
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		text, _ := fs.ReadFile(root, path.Join(mount, group, file))
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			lowest = min(lowest, limit)
		}
		if group == "/" {
			return lowest
		}
	}
}
