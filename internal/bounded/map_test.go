package bounded

import (
	"slices"
	"testing"
)

func TestAFullMapMakesRoomForTheNewestEntry(t *testing.T) {
	const size = 10
	m := NewMap[int, int](size)
	for i := 1; i <= 3*size; i++ {
		m.Put(i, -i)
		if n := len(slices.Collect(m.Values)); n != min(i, size) || m.Get(i) != -i || m.Get(i+1) != 0 {
			t.Fatalf("after %d entries it has %d, and the newest is %d", i, n, m.Get(i))
		}
	}
}
