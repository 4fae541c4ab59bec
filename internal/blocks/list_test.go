package blocks

import (
	"errors"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"sluice/proxy/identity"
)

func newList() *List { return &List{apply: func(identity.Networks) {}, records: records{}} }

func nth(n int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}), 32)
}

func TestTheListIsBounded(t *testing.T) {
	var flood []record
	for n := range 10 * Max {
		flood = append(flood, record{Block: Block{Network: nth(n), Since: time.Now(), Until: time.Now().Add(time.Hour)}, Lifted: n >= Max})
	}
	l := newList()
	if l.merge(flood); len(l.records) != maxRecords || len(l.Blocks()) != Max {
		t.Fatalf("%d records and %d blocks", len(l.records), len(l.Blocks()))
	}
	if another, again := l.Add(nth(Max), 0, "ann"), l.Add(nth(0), 0, "ann"); !errors.Is(another, ErrFull) || again != nil {
		t.Errorf("a further block: %v; a renewed one: %v", another, again)
	}
}

func TestTheLastChangeWinsWhateverTheClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fromFastClock := []record{{Block: Block{Network: nth(1), Since: time.Now().Add(time.Hour)}}}
		a, b := newList(), newList()
		a.merge(fromFastClock)
		b.merge(fromFastClock)
		if err := a.Add(nth(1), time.Minute, "ann"); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute + time.Second)
		stored := a.merge(fromFastClock)
		if more := b.merge(stored); more != nil || len(a.Blocks())+len(b.Blocks()) != 0 {
			t.Errorf("the endless block is back: %v, %v, %v", a.Blocks(), b.Blocks(), more)
		}
	})
}
