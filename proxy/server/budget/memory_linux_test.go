package budget

import (
	"math"
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestContainersMemoryIsItsLowestLimit(t *testing.T) {
	const v2, v1 = "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no groups": {nil, math.MaxInt64},
		"no limit":  {map[string]string{"proc/self/cgroup": "0::/\n", v2 + "memory.max": "max\n"}, math.MaxInt64},
		"Docker":    {map[string]string{"proc/self/cgroup": "0::/\n", v2 + "memory.max": "512\n"}, 512},
		"a systemd slice": {map[string]string{
			"proc/self/cgroup": "0::/web.slice/sluice.service\n", v2 + "web.slice/memory.max": "256\n", v2 + "web.slice/sluice.service/memory.max": "max\n",
		}, 256},
		"Docker on version 1": {map[string]string{"proc/self/cgroup": "5:cpu:/docker/1\n4:memory:/docker/1\n", v1 + "memory.limit_in_bytes": "128\n"}, 128},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupMemory(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestDefaultMemoryIsAQuarter(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
	if got := DefaultMemory(); got != 256<<20 {
		t.Errorf("got %d of 1 GiB", got)
	}
	debug.SetMemoryLimit(math.MaxInt64)
	if got := DefaultMemory(); got < 16<<20 || got > 1<<44 {
		t.Errorf("got %d of the machine's memory", got)
	}
}
