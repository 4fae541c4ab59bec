package bans

import (
	"context"
	"time"

	"sluice/limit"
)

// suspect has the limiter asked whether a bucket holds a ban. It never waits.
// A ban that it misses is noted at the client's next request.
func (t *Tracker) suspect(c limit.Charge) {
	select {
	case t.suspects <- c:
	default:
	}
}

func (t *Tracker) checkSuspects(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-t.suspects:
			charges := []limit.Charge{first}
			for len(t.suspects) > 0 && len(charges) < limit.MaxCharges {
				charges = append(charges, <-t.suspects)
			}
			t.check(charges)
		}
	}
}

func (t *Tracker) check(charges []limit.Charge) {
	asked := time.Now()
	states, _ := t.limiter.Peek(charges) // a store that is down gives none, and nothing changes
	for i, state := range states {
		if state.Banned {
			t.note(charges[i], state.Reset, asked)
		} else {
			t.forgetOlder(charges[i], asked)
		}
	}
}

func (t *Tracker) forgetOlder(c limit.Charge, than time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bans[bucketOf(c)].Since.Before(than) {
		delete(t.bans, bucketOf(c))
	}
}
