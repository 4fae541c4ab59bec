package scripts

import (
	"strconv"
	"strings"
	"time"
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
	ActionGiveRest   // go on with a give that was unfinished
	ActionGrant      // add the cost to a quota's allowance, once for the op's second key
	ActionHistory    // attach a quota's rows to its history key
	ActionList       // put an account in a page of the index, until the token's Unix second
	ActionReadList   // attach a page of the index
	ActionKeep       // remember a token bucket through the token's wait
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
	VerdictUnfinished // a give is to go on with the answer's units and stamp
	VerdictRepeated   // a grant was made before
)

// A call's KEYS hold each key once: the quotas', the other small ones, the quotas' histories
// in the same order, and the rest. ARGV[1] is a header, the limits, the ops and their texts.
// The reply is one answer for each op, and then any attachments. These are their formats
// for Redis's struct library, where B has one byte, H two, I4 four and d eight.
const (
	headerFormat = "<HHH"            // limits, small keys, ops
	limitFormat  = "<BBBBBBdddddddd" // algorithm, shadow, refundable, counted later, kind of period, metered, ban, capacity, six settings
	opFormat     = "<BHHHdd"         // action, limit, key, ban's key or 0, cost, token
	answerFormat = "<Bdddd"          // verdict, units left, time until full or wait, delay, stamp

	attachmentFormat = "<HBI4" // key, 1 if it got a new expiry, the length of the text that follows
)

// Every later release must read the stored values. Their numbers are little-endian, a time
// is a double of Unix microseconds on the store's clock, and an expiry is 4 bytes of Unix seconds.
//
//	bucket            a record of 28 bytes (state.lua, token_bucket.lua)
//	quota             a record, and a row of 50 bytes for an API key or after a change of period (quota.lua)
//	h, m              rows: a quota's other periods (rows.lua), and what state files have added (import.lua)
//	g                 a grant's receipt of 16 bytes (corrections.lua)
//	i                 one of 4,096 pages of accounts (accounts.lua)
//	ban               16 bytes, or 28 if a response started it (ban.lua)
//	sliding window    a header of 20 bytes, and entries of 16 (sliding_window.lua)
//	concurrency       a sorted set of leases of 8 bytes (concurrency.lua)
//
// These are the formats that Go reads too.
const (
	recordFormat = "<dddI4"
	rowFormat    = "<dddddI4I4BB"
)

// Usage is kept for so long after its period, and for so many periods.
const (
	KeptFor     = 400 * 24 * time.Hour
	KeptPeriods = 400
)

// The sizes of the formats, in bytes.
var (
	HeaderSize     = size(headerFormat)
	AnswerSize     = size(answerFormat)
	OpSize         = size(opFormat)
	AttachmentSize = size(attachmentFormat)
	RecordSize     = size(recordFormat)
	RowSize        = size(rowFormat)
)

func size(format string) int {
	return strings.Count(format, "B") + 2*strings.Count(format, "H") + 4*strings.Count(format, "I4") + 8*strings.Count(format, "d")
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
	"OP_SIZE": OpSize, "ALGORITHM_TOKEN_BUCKET": TokenBucket,
	"ACTION_GIVE_REST": ActionGiveRest, "ACTION_GRANT": ActionGrant, "ACTION_HISTORY": ActionHistory,
	"ACTION_KEEP": ActionKeep, "ACTION_LIST": ActionList, "ACTION_READ_LIST": ActionReadList,
	"VERDICT_UNFINISHED": VerdictUnfinished, "VERDICT_REPEATED": VerdictRepeated,
	"ATTACHMENT_FORMAT": strconv.Quote(attachmentFormat), "QUOTA_FORMAT": strconv.Quote(recordFormat + rowFormat[1:]),
	"RECORD_FORMAT": strconv.Quote(recordFormat), "RECORD_SIZE": RecordSize, "ROW_FORMAT": strconv.Quote(rowFormat), "ROW_SIZE": RowSize,
	"KEPT_MICROS": KeptFor.Microseconds(), "KEPT_PERIODS": KeptPeriods, "EXPIRY_SLACK": 3,
}
