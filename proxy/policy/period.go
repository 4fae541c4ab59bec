package policy

import (
	"time"

	"sluice/limit"
)

// limitFrom returns the rule's limit for a customer with a period_start, which may be "".
// Only a quota that counts by key follows it, since any other bucket is shared with other clients.
func (r *Rule) limitFrom(periodStart string) *limit.Limit {
	if periodStart == "" || !r.quota || !r.perKey {
		return r.Limit
	}
	start, err := time.Parse(time.DateOnly, periodStart)
	if err != nil { // the stores have checked it
		return r.Limit
	}
	return r.Limit.StartingOn(start.Month(), start.Day())
}
