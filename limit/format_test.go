package limit

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.etcd.io/bbolt"
)

// The keys and values here are format 1 as scripts/formats.go gives it. Every later
// release must read them: do not edit them to suit a change.
func TestStoredFormat1IsRead(t *testing.T) {
	t.Parallel()
	r, ctx := redisRig(t, Single), context.Background()
	now, covered := float64(epoch.UnixMicro()), uint32(epoch.Add(40*day).Unix())
	record := func(spent float64) []byte {
		return binary.LittleEndian.AppendUint32(appendDoubles(nil, spent, now, now), covered)
	}
	window := binary.LittleEndian.AppendUint32([]byte{2, 0, 0, 0, 1, 0, 0, 0}, covered)
	window = appendDoubles(window, 0, 0, 10, now-30e6, 11, now-10e6, 14)

	const client = "sluice:1%s{_sUlZaoM8Y9}"
	for name, value := range map[string][]byte{
		fmt.Sprintf(client, "t") + "limit":    record(2.5),
		fmt.Sprintf(client, "t") + "~CH9YmZP": record(1),
		fmt.Sprintf(client, "l") + "limit":    record(3),
		fmt.Sprintf(client, "q") + "limit":    record(7),
		fmt.Sprintf(client, "w") + "limit":    window,
		fmt.Sprintf(client, "Q") + "limit":    appendDoubles(nil, now-60e6, 3600e6),
	} {
		equal(t, "error", r.client.Set(ctx, name, value, 0).Err(), nil)
	}
	equal(t, "error", r.client.ZAdd(ctx, fmt.Sprintf(client, "c")+"limit", redis.Z{Score: now + 5e6, Member: "12345678"}).Err(), nil)

	for _, c := range []struct {
		spec        Spec
		rate, scope string
		want        State
	}{
		{Spec{}, "10/10s", "", State{Remaining: 7, Reset: 2500 * ms}},
		{Spec{}, "10/10s", "route", State{Remaining: 9, Reset: time.Second}},
		{Spec{Algorithm: LeakyBucket}, "10/10s", "", State{Remaining: 7, Reset: 3 * time.Second}},
		{Spec{Algorithm: Quota}, "10/day", "", State{Remaining: 3, Reset: 12 * time.Hour}},
		{Spec{Algorithm: Quota, Ban: time.Hour}, "10/day", "", State{Refused: true, Banned: true, Reset: 59 * time.Minute}},
		{Spec{Algorithm: SlidingWindow}, "10/min", "", State{Remaining: 6, Reset: 50 * time.Second}},
		{Spec{Algorithm: Concurrency, Max: 3}, "", "", State{Remaining: 2, Reset: time.Second}},
	} {
		states, err := r.Peek([]Charge{{Limit: build(t, c.rate, c.spec), Client: "203.0.113.7", Scope: c.scope}})
		equal(t, "error", err, nil)
		equal(t, c.spec.Algorithm.String(), states[0], c.want)
	}
}

func TestStateFileFormat1IsRead(t *testing.T) {
	t.Parallel()
	now, ends := float64(epoch.UnixMicro()), epoch.Add(40*day)
	name := []byte("1q{_sUlZaoM8Y9}limit")
	rest := append(binary.LittleEndian.AppendUint64(nil, uint64(ends.UnixMicro())), 251)
	rest = binary.LittleEndian.AppendUint32(appendDoubles(rest, 2, now, now), uint32(ends.Unix()))
	value := append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(slices.Concat(name, rest))), rest...)

	path := filepath.Join(t.TempDir(), "sluice.db")
	db, err := bbolt.Open(path, 0o600, nil)
	equal(t, "error", err, nil)
	equal(t, "error", db.Update(func(tx *bbolt.Tx) error {
		quotas, err := tx.CreateBucket([]byte("quotas.1"))
		equal(t, "error", err, nil)
		return quotas.Put(name, value)
	}), nil)
	equal(t, "error", db.Close(), nil)

	r, quota := embeddedRig(t, path), monthly(t)
	equal(t, "error", r.Prepare([]*Limit{quota}), nil)
	r.admits(t, 3, one(quota, "203.0.113.7"))
}

func appendDoubles(b []byte, values ...float64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
	}
	return b
}
