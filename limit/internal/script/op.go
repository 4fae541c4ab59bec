// Package script is the Go side of the Lua script: it names buckets' keys, encodes
// ops as a call, and decodes the answers. Package scripts defines the formats.
package script

import (
	"time"

	"sluice/scripts"
)

// A Limit is a limit in the form that the script takes.
type Limit struct {
	Settings
	// Periods gives a quota's calendar around a time, which the script takes in place of Params.
	Periods func(time.Time) *Periods
}

// Settings are equal for two limits that would give the same answers.
type Settings struct {
	Name, Label        string // Label stands for Name in keys
	Algorithm          uint8
	Shadow, Refundable bool
	CountLater         bool
	PeriodKind         uint8 // grows with the length of a quota's period; 0 if that is not known
	Ban                time.Duration
	Capacity           int64
	Params             [6]float64 // what the algorithm's Lua file takes after the capacity
	Calendar           string     // names a quota's period and zone
}

// Periods are the starts of consecutive quota periods, in Unix microseconds. The
// time that they were made for lies between the middle two. The script picks among
// them by the store's clock.
type Periods [6]float64

// Start returns the start of the current period, by the time that p was made for.
func (p *Periods) Start() float64 { return p[2] }

// Bans reports whether the limit keeps a ban beside each bucket.
func (l *Limit) Bans() bool { return l.Ban > 0 && !l.Shadow }

// An Op is one action on one bucket, and the script's answer to it.
type Op struct {
	Action  scripts.Action
	Metered bool // the client pays, so its quota's usage is kept
	Key     Key
	Limit   *Limit
	Cost    int64
	// Token names a lease, a count or a time, as the action needs. The answer to an action
	// that spends replaces it with a stamp, which names the count that took the units.
	Token float64
	Text  string // an account's name to list, or a grant's idempotency key

	State    State
	Delay    time.Duration
	Verdict  byte
	Renewed  bool   // the call gave a quota's key a new expiry
	Attached string // a quota's value as the call left it, or what the action reads

	Index int // for the caller, to find what the op belongs to after ops are reordered
}

// A State is one bucket as an op left it.
type State struct {
	Refused   bool // the charge does not fit; a shadow limit says so but refuses nothing
	Banned    bool
	Remaining int64
	Granted   int64         // the units that grants have added to a quota's current period
	Reset     time.Duration // until the bucket is full again or, if Refused, until the charge fits
}
