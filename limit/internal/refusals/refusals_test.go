package refusals

import (
	"testing"
	"time"
)

var epoch = time.Date(2031, time.January, 15, 12, 0, 0, 0, time.UTC)

func TestMemoryIsBounded(t *testing.T) {
	t.Parallel()
	memory := New()
	for bucket := range Bucket(2 * shardCount * refusalsPerShard) {
		var r Request
		memory.Add(&r, bucket, 1, 1)
		memory.Find(&r)
		r.Remember(nil, time.Hour, epoch, epoch)
	}
	for i := range memory.shards {
		equal(t, "refusals in a shard", len(memory.shards[i].last), refusalsPerShard)
	}
}

func TestFullSlotKeepsTheLongestRefusals(t *testing.T) {
	t.Parallel()
	var slot slot
	for _, hours := range []Bucket{3, 6, 1, 5, 4, 2} {
		slot.replace(hours, epoch, bucketRefusal{bucket: hours, ends: epoch.Add(time.Duration(hours) * time.Hour)})
	}
	var kept [keptPerSlot]Bucket
	for i, s := range *slot.forOutage.Load() {
		kept[i] = s.bucket
	}
	equal(t, "kept", kept, [...]Bucket{6, 5, 4, 3})
	slot.replace(0, epoch.Add(6*time.Hour))
	equal(t, "after they end", slot.forOutage.Load(), nil)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}
