package scripts

import (
	"strconv"
	"strings"
)

// An Action is what one op of a call asks the script to do with one bucket.
type Action uint8

// The actions. A request is a run of ActionCharge ops and then an ActionLastCharge.
const (
	ActionCharge Action = iota + 1
	ActionLastCharge
	ActionSpend      // spend the cost even if it does not fit
	ActionPeek       // answer as for a charge, and spend nothing
	ActionReset      // peek, then clear the bucket and its ban
	ActionGive       // give units back to the count that the token names, or free that lease
	ActionBanIfEmpty // start the ban if the cost no longer fits
	ActionRenew      // extend the lease that the token names
	ActionAdd        // count quota units that were spent elsewhere, at the token's time
	ActionClock      // move a simulation's clock to the token
	ActionRefused    // answer a charge whose request another call has refused
)

// IsCharge reports whether the action is part of a request's admission.
func (a Action) IsCharge() bool { return a <= ActionLastCharge }

// Spends reports whether the answer has the stamp of what was spent, and the state after it.
func (a Action) Spends() bool { return a <= ActionSpend }

// The verdicts of an answer.
const (
	VerdictFits = iota
	VerdictRefuses
	VerdictBans
)

// A call's KEYS hold each key once, the small ones first. ARGV[1] is a header, the
// limits and then the ops, and the reply is one answer for each op. These are their
// formats for Redis's struct library, where B has one byte, H two and d eight.
const (
	headerFormat = "<HHH"         // limits, small keys, ops
	limitFormat  = "<BBBdddddddd" // algorithm, shadow, refundable, ban, capacity, six settings
	opFormat     = "<BHHHdd"      // action, limit, key, ban's key or 0, cost, token
	answerFormat = "<Bdddd"       // verdict, units left, time until full or wait, delay, stamp
)

// HeaderSize and AnswerSize are in bytes.
var (
	HeaderSize = size(headerFormat)
	AnswerSize = size(answerFormat)
)

func size(format string) int {
	return strings.Count(format, "B") + 2*strings.Count(format, "H") + 8*strings.Count(format, "d")
}

// constants are the names that Source replaces with their values.
var constants = map[string]any{
	"ACTION_CHARGE": ActionCharge, "ACTION_LAST_CHARGE": ActionLastCharge, "ACTION_SPEND": ActionSpend,
	"ACTION_PEEK": ActionPeek, "ACTION_RESET": ActionReset, "ACTION_GIVE": ActionGive,
	"ACTION_BAN_IF_EMPTY": ActionBanIfEmpty, "ACTION_RENEW": ActionRenew, "ACTION_ADD": ActionAdd,
	"ACTION_CLOCK": ActionClock, "ACTION_REFUSED": ActionRefused,
	"VERDICT_FITS": VerdictFits, "VERDICT_REFUSES": VerdictRefuses, "VERDICT_BANS": VerdictBans,
	"HEADER_FORMAT": strconv.Quote(headerFormat), "LIMIT_FORMAT": strconv.Quote(limitFormat),
	"OP_FORMAT": strconv.Quote(opFormat), "ANSWER_FORMAT": strconv.Quote(answerFormat),
	"OP_SIZE": size(opFormat), "ALGORITHM_TOKEN_BUCKET": TokenBucket,
}
