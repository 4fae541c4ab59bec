package owed

import (
	"testing"
	"time"

	"sluice/limit/internal/script"
	"sluice/scripts"
)

func TestDebtsAreBounded(t *testing.T) {
	t.Parallel()
	var s Ledger
	kept := 0
	for i := range maxDebts + 10 {
		if s.add(debtID{period: float64(i)}, false, debt{units: 1, token: 1}) {
			kept++
		}
	}
	equal(t, "kept", kept, maxDebts)
	equal(t, "more of a known one", s.add(debtID{}, false, debt{units: 1, token: 1}), true)
	equal(t, "a metered one", s.add(debtID{lease: -1}, true, debt{new(script.Limit), 1, 1}), true)
	equal(t, "uncounted", s.Uncounted(), 10)
}

func TestUnitsOfOnePeriodAreSummed(t *testing.T) {
	var l Ledger
	hour := time.Date(2031, 1, 1, 12, 0, 0, 0, time.UTC)
	op := &script.Op{Limit: &script.Limit{Periods: func(at time.Time) *script.Periods {
		return &script.Periods{2: float64(at.Truncate(time.Hour).UnixMicro())}
	}}}
	l.AddUnits(op, 100, hour.Add(-time.Minute))
	l.AddUnits(op, 5, hour.Add(time.Minute))
	l.AddUnits(op, 7, hour)
	equal(t, "a refund from the past period", l.AddUnits(op, -100, hour.Add(-time.Minute)), false)
	_, units := l.TakeUnits()
	equal(t, "units", units, 12)

	op.Metered, op.Limit.Algorithm = true, scripts.Quota
	l.AddUnits(op, 100, hour.Add(-time.Minute))
	l.AddUnits(op, 5, hour.Add(time.Minute))
	_, units = l.TakeUnits()
	equal(t, "a metered client's units of both periods", units, 105)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}
