package refusals

import (
	"slices"
	"time"

	"sluice/limit/internal/script"
	"sluice/scripts"
)

// keptPerSlot bounds the refusals kept for an outage. Beyond it, the one that ends soonest goes.
const keptPerSlot = 4

// A bucketRefusal is Redis's last answer for one bucket. If Redis fails, the local store
// knows nothing of that bucket, so the refusal holds instead: in any set of charges,
// and through reloads that leave the limit as it is.
type bucketRefusal struct {
	bucket Bucket
	limit  *script.Limit
	state  script.State
	ends   time.Time
}

// NoteAnswer keeps Redis's answer to the op if it is a refusal that will last, and
// otherwise drops the bucket's earlier refusal. It reports whether it kept the answer.
func (m *Memory) NoteAnswer(b Bucket, op *script.Op, now time.Time) bool {
	if !op.State.Refused || op.Limit.Shadow || op.Limit.Algorithm == scripts.Concurrency {
		m.slot(b).replace(b, now)
		return false
	}
	m.slot(b).replace(b, now, bucketRefusal{b, op.Limit, op.State, now.Add(op.State.Reset)})
	return true
}

// Forget drops every refusal of the bucket. The version changes first, so that a
// caller of NoteAnswer either sees the change afterwards or has its answer dropped here.
func (m *Memory) Forget(b Bucket) {
	m.Changed(b)
	m.slot(b).replace(b, time.Time{})
}

// InOutage returns the kept refusal that the op's charge meets, or the zero State.
func (m *Memory) InOutage(b Bucket, op *script.Op, now time.Time) script.State {
	if list := m.slot(b).forOutage.Load(); list != nil {
		for _, r := range *list {
			if r.bucket == b && now.Before(r.ends) && op.Cost > r.state.Remaining && r.limit.Settings == op.Limit.Settings {
				r.state.Reset = r.ends.Sub(now)
				return r.state
			}
		}
	}
	return script.State{}
}

// replace drops the bucket's refusal and any that have ended, and adds next.
func (s *slot) replace(bucket Bucket, now time.Time, next ...bucketRefusal) {
	over := func(r bucketRefusal) bool { return r.bucket == bucket || !now.Before(r.ends) }
	for {
		old := s.forOutage.Load()
		var list []bucketRefusal
		if old != nil {
			list = *old
		}
		if len(next) == 0 && !slices.ContainsFunc(list, over) {
			return
		}
		list = append(slices.DeleteFunc(slices.Clone(list), over), next...)
		slices.SortFunc(list, func(a, b bucketRefusal) int { return b.ends.Compare(a.ends) })
		var kept *[]bucketRefusal
		if len(list) > 0 {
			kept = new(slices.Clone(list[:min(len(list), keptPerSlot)]))
		}
		if s.forOutage.CompareAndSwap(old, kept) {
			return
		}
	}
}
