package limit

import (
	"time"

	"sluice/limit/internal/refusals"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

func (l *Limiter) bucket(c *Charge) refusals.Bucket {
	return l.refusals.Bucket(&c.Limit.script, c.Client, c.Scope)
}

// findRefusal looks the charges up among the remembered refusals.
func (l *Limiter) findRefusal(charges []Charge) (r refusals.Request) {
	for i := range charges {
		c := &charges[i]
		l.refusals.Add(&r, l.bucket(c), c.Limit.serial, c.Cost)
	}
	l.refusals.Find(&r)
	return r
}

// rememberRefusal keeps d's refusal, unless a concurrency limit had a part in it: a
// slot may come free at any moment.
func (l *Limiter) rememberRefusal(r refusals.Request, d *Decision, asked time.Time) {
	for i, state := range d.States {
		if spec := &d.charges[i].Limit.spec; state.Refused && spec.Algorithm == Concurrency && !spec.Shadow {
			r.Forget()
			return
		}
	}
	r.Remember(d.States, d.Wait, asked, l.clock())
}

// noteAnswers keeps Redis's refusals of the ops for an outage, unless a refund or a
// reset has overtaken them since r was found.
func (l *Limiter) noteAnswers(r refusals.Request, charges []Charge, ops []script.Op) {
	var kept []refusals.Bucket
	now := l.clock()
	for i := range ops {
		if bucket := l.bucket(&charges[ops[i].Index]); l.refusals.NoteAnswer(bucket, &ops[i], now) {
			kept = append(kept, bucket)
		}
	}
	if len(kept) > 0 && l.findRefusal(charges).Version != r.Version {
		for _, bucket := range kept {
			l.refusals.Forget(bucket)
		}
	}
}

// longerRefusal returns Redis's kept refusal, unless the local store refuses for longer.
func longerRefusal(local, kept State) State {
	if kept.Refused && (!local.Refused || local.Reset < kept.Reset) {
		return kept
	}
	return local
}

// startsTooShort reports whether a new bucket would refuse the charge.
func (c *Charge) startsTooShort() bool {
	return c.Limit.spec.Initial != nil && *c.Limit.spec.Initial < c.Cost && !c.Limit.spec.Shadow
}

// appendKeeps appends the ops that keep a refused request's buckets through its wait.
// One that was forgotten meanwhile would start short, and make the client wait again.
func (d *Decision) appendKeeps(ops []script.Op) []script.Op {
	for i := 0; i < len(d.ops) && !d.Allowed; i++ {
		op := d.ops[i]
		state := d.States[op.Index]
		waitsForItself := state.Refused && !state.Banned && state.Reset == d.Wait
		if d.charges[op.Index].startsTooShort() && !waitsForItself {
			op.Action, op.Token = scripts.ActionKeep, micros(d.Wait)
			ops = append(ops, op)
		}
	}
	return ops
}

func (d *Decision) keepBuckets(l *Limiter) {
	if d.scratch = d.appendKeeps(d.scratch[:0]); len(d.scratch) > 0 {
		if l.main.DoAll(&d.job, d.scratch, nil) != nil && l.failsLocally() {
			_ = l.local.DoAll(&d.job, d.scratch, nil)
		}
	}
}
