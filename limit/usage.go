package limit

import (
	"slices"
	"time"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// Usage is one period of a metered quota.
type Usage struct {
	Start, End time.Time
	Used       int64 // may exceed Allowed
	Allowed    int64 // the limit's size, with what grants and resets have added; 0 if Unlimited
	Unlimited  bool
}

func usageOf(row script.Row) Usage {
	u := Usage{Start: time.Unix(row.From, 0).UTC(), End: time.Unix(row.To, 0).UTC(), Used: row.Used, Unlimited: row.Size == unlimitedUnits}
	if !u.Unlimited {
		u.Allowed = max(0, row.Size+row.Granted+row.Excused)
	}
	return u
}

// Usage returns the period of charge i as Decide, or the last Settle that changed it,
// left it. That may include requests which were decided at the same moment. It reports false
// unless the charge is of a metered quota, and for a refusal from memory or an outage.
func (d *Decision) Usage(i int) (Usage, bool) {
	if i >= len(d.usage) {
		return Usage{}, false
	}
	row, ok := script.RowOf(d.usage[i])
	return usageOf(row), ok && row.Kept
}

// noteUsage takes in the main store's answers for metered quotas. A key that is
// new, or lasts longer than it did, goes in the index before its request goes on.
func (d *Decision) noteUsage(l *Limiter, ops []script.Op) {
	for i := range ops {
		op := &ops[i]
		if op.Attached == "" || !op.Metered {
			continue
		}
		if len(d.usage) == 0 {
			d.usage = append(d.usage, make([]string, len(d.charges))...)
		}
		if d.usage[op.Index] = op.Attached; op.Renewed {
			l.list(&d.charges[op.Index])
		}
	}
}

// historiesAtOnce keeps a script call short though each history is full.
const historiesAtOnce = 64

// History returns, for each account, its periods that overlap the span from one time up to
// another, oldest first. A zero time leaves that end open, and two ask for the current periods.
// Periods without use or grants are left out, except the current one of an account with a Limit.
// Usage is kept for 400 days after its period, and for at most 400 periods.
func (l *Limiter) History(accounts []Account, from, to time.Time) ([][]Usage, error) {
	now := l.clock()
	if from.IsZero() && to.IsZero() {
		from, to = now, now.Add(time.Nanosecond)
	}
	if oldest := now.Add(-scripts.KeptFor); from.Before(oldest) {
		from = oldest
	}
	ops := historyOps(accounts)
	for some := range slices.Chunk(ops, historiesAtOnce) {
		if err := l.main.DoAll(new(batch.Job), some, nil); err != nil {
			return nil, unavailable(err)
		}
	}
	histories := make([][]Usage, len(accounts))
	for i := range ops {
		histories[ops[i].Index] = slices.DeleteFunc(periodsOf(&ops[i]), func(u Usage) bool {
			return !u.End.After(from) || !to.IsZero() && !u.Start.Before(to)
		})
	}
	return histories, nil
}

// anyCalendar stands in for the calendar of a limit that is no longer known.
var anyCalendar = (&Limit{spec: Spec{Rate: Rate{Months: 1}, Timezone: time.UTC}}).periodsAround

func historyOps(accounts []Account) []script.Op {
	ops, unknown := make([]script.Op, len(accounts)), map[string]*script.Limit{}
	for i, a := range accounts {
		limit := unknown[a.Name]
		if a.Limit != nil && a.Limit.spec.Algorithm == Quota {
			limit = &a.Limit.script
		} else if limit == nil {
			limit = &script.Limit{Periods: anyCalendar, Settings: script.Settings{Name: a.Name, Label: script.Label(a.Name, ""), Algorithm: scripts.Quota}}
			unknown[a.Name] = limit
		}
		ops[i] = script.Op{Action: scripts.ActionHistory, Key: limit.Key(script.Digest(a.Client), a.Scope), Limit: limit, Metered: true, Index: i}
	}
	return ops
}

func periodsOf(op *script.Op) (periods []Usage) {
	rows := op.Rows()
	for i, row := range rows {
		if row.Used+row.Granted > 0 || i == len(rows)-1 && op.Limit.PeriodKind > 0 {
			periods = append(periods, usageOf(row))
		}
	}
	slices.SortStableFunc(periods, func(a, b Usage) int { return a.End.Compare(b.End) })
	periods = periods[max(0, len(periods)-scripts.KeptPeriods):]
	slices.SortStableFunc(periods, func(a, b Usage) int { return a.Start.Compare(b.Start) })
	return periods
}
