package replay

import (
	"encoding/json"
	"io"
	"time"

	"sluice/internal/replay/accesslog"
	"sluice/proxy/policy"
)

// A Report is the result of a replay. docs/replay.md describes its JSON form.
type Report struct {
	Totals
	Skipped int64 `json:"skipped"` // lines that could not be read
	Late    int64 `json:"late"`    // requests too far out of order to be replayed at their own time
	Clients
	From       time.Time              `json:"from"`
	To         time.Time              `json:"to"`
	Heaviest   Heaviest               `json:"heaviest"`
	Limits     []LimitReport          `json:"limits"`
	Unreadable []accesslog.Unreadable `json:"unreadable"` // the first few
	Notes      []string               `json:"notes"`      // what the figures leave out or only estimate
}

// Totals count the requests. Each is allowed, refused or other.
type Totals struct {
	Requests int64 `json:"requests"`
	Allowed  int64 `json:"allowed"`
	Refused  int64 `json:"refused"`
	Other    int64 `json:"other"`

	// These are parts of Allowed.
	ShadowRefused  int64 `json:"shadow_refused"`
	Delayed        int64 `json:"delayed"`
	LongestDelayMS int64 `json:"longest_delay_ms"`

	// These add up to Other.
	NoRoute      int64 `json:"no_route"`
	Blocked      int64 `json:"blocked"`
	BadRequest   int64 `json:"bad_request"`
	Unauthorized int64 `json:"unauthorized"`
	NoPlan       int64 `json:"no_plan"` // from customers whose plan the config lacks
}

func (t *Totals) countAllowed(delay time.Duration, shadowRefused bool) {
	t.Allowed++
	if shadowRefused {
		t.ShadowRefused++
	}
	if delay > 0 {
		t.Delayed++
		t.LongestDelayMS = max(t.LongestDelayMS, (delay + time.Millisecond - 1).Milliseconds())
	}
}

func (t *Totals) countOther(verdict policy.Verdict) {
	t.Other++
	switch verdict {
	case policy.NoRoute:
		t.NoRoute++
	case policy.Blocked, policy.Suspended:
		t.Blocked++
	case policy.NeedsKey:
		t.Unauthorized++
	case policy.Unavailable:
		t.NoPlan++
	default:
		t.BadRequest++
	}
}

// Clients counts distinct clients.
type Clients struct {
	Clients          int64 `json:"clients"`
	ClientsRefused   int64 `json:"clients_refused"`
	ClientsEstimated bool  `json:"clients_estimated"`
	RefusedEstimated bool  `json:"clients_refused_estimated"`
}

// A LimitReport is what one limit did, or for a shadow limit would have done.
// A limit that a plan resizes has a report for each size.
type LimitReport struct {
	Name        string   `json:"name"`
	Plan        string   `json:"plan,omitempty"`
	Algorithm   string   `json:"algorithm"`
	Description string   `json:"description"`
	Rate        string   `json:"rate"`
	Burst       int64    `json:"burst,omitempty"`
	Per         []string `json:"per"`
	Shadow      bool     `json:"shadow"`

	Requests int64 `json:"requests"`
	Refused  int64 `json:"refused"`
	Banned   int64 `json:"banned"` // a part of Refused
	Clients
	HardestHit    []Client `json:"hardest_hit"`
	SmallestBurst *Bursts  `json:"smallest_burst,omitempty"` // for a token bucket that met a request
	Timeline      Timeline `json:"timeline"`
}

// A Client is one client's share of a LimitReport.
type Client struct {
	Client   string `json:"client"`
	Requests int64  `json:"requests"`
	Refused  int64  `json:"refused"`
	Burst    int64  `json:"smallest_burst,omitempty"` // for a token bucket of its own
}

// Bursts are the smallest that leave 99%, 99.9% and all of the clients untouched.
type Bursts struct {
	P99  int64 `json:"p99"`
	P999 int64 `json:"p99_9"`
	All  int64 `json:"all"`
}

// A Timeline counts requests in equal steps of time.
type Timeline struct {
	Start       time.Time `json:"start"`
	StepSeconds int64     `json:"step_seconds"`
	Requests    []int64   `json:"requests"`
	Refused     []int64   `json:"refused"`
}

// WriteJSON writes the report as one object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
