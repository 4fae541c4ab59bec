package thresholds

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"sluice/internal/usage"
	"sluice/internal/webhook"
	"sluice/limit"
)

// EventType is the type of every event so far.
const EventType = "usage.threshold_reached"

// rememberFor keeps an id known past its period, for requests that end late and clocks that differ.
const rememberFor = 48 * time.Hour

// A Payload is the body of an event.
type Payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Reached   `json:"data"`
}

// Reached is a period as it was when its use had reached a share of the allowance.
type Reached struct {
	usage.Period
	Percent int64 `json:"percent"`
}

// A bucket names an account, whatever its size.
type bucket struct{ client, limit, route string }

// A threshold is one share of one period. It has at most one event.
type threshold struct {
	bucket
	start, end, percent int64
}

// id is the same on every instance, and holds no size, so that a grant or a new plan makes no second event.
func (t threshold) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %d %d", t.client, t.limit, t.route, t.start, t.end, t.percent))
	return fmt.Sprintf("msg_%x", sum[:16])
}

func (t threshold) event(u limit.Usage, now time.Time) webhook.Event {
	period := usage.PeriodOf(limit.Account{Client: t.client, Name: t.limit, Scope: t.route}, u)
	body, _ := json.Marshal(Payload{EventType, now.UTC().Truncate(time.Second), Reached{period, t.percent}}) // only a year past 9999 could fail
	return webhook.Event{ID: t.id(), Created: now, Forget: time.Unix(max(t.end, now.Unix()), 0).Add(rememberFor), Body: body}
}
