package limit

import (
	"errors"
	"fmt"
	"hash/crc32"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// The errors of Grant, besides ErrUnavailable.
var (
	ErrBadGrant     = errors.New("cannot grant units")
	ErrGrantDiffers = errors.New("the idempotency key was used for a grant of other units or another limit")
)

// Grant adds units to the current period's allowance of the charge's quota, which it takes
// for metered, and returns that period. The units lapse with the period. A client gets
// one grant for each idempotency key that is not empty, so a call that failed can be
// repeated; keys are remembered for 400 days. Other instances stop refusing within a second.
func (l *Limiter) Grant(c Charge, units int64, idempotencyKey string) (u Usage, repeated bool, err error) {
	switch {
	case c.Limit.spec.Algorithm != Quota:
		return u, false, fmt.Errorf("%w: %s is not a quota", ErrBadGrant, c.Limit.Name())
	case c.Limit.Unlimited():
		return u, false, fmt.Errorf("%w: %s is unlimited", ErrBadGrant, c.Limit.Name())
	case units < 1 || units > maxUnits:
		return u, false, fmt.Errorf("%w: units must be from 1 to 1_000_000_000_000, not %d", ErrBadGrant, units)
	}
	key := c.Limit.script.Key(script.Digest(c.Client), c.Scope)
	ops := []script.Op{{
		Action: scripts.ActionGrant, Key: key, Limit: &c.Limit.script, Metered: true,
		Cost: units, Token: float64(crc32.ChecksumIEEE(key[:])), Text: idempotencyKey,
	}}
	err = l.main.Do(new(batch.Job), ops)
	l.refusals.Forget(l.bucket(&c))
	l.list(&c)
	switch {
	case err != nil:
		return u, false, unavailable(err)
	case ops[0].Verdict == scripts.VerdictRefuses:
		return u, false, ErrGrantDiffers
	}
	row, _ := ops[0].Row()
	return usageOf(row), ops[0].Verdict == scripts.VerdictRepeated, nil
}
