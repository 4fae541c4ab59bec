package script

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"sluice/scripts"
)

// A Call is one run of the script. Encoding copies all that a store needs from the
// ops, so a call may outlive the requests that gave up on it.
type Call struct {
	Ops []*Op // a store must not read them

	Keys    []string
	Arg     []byte
	Targets []Target // one for each op

	Reply string
	Err   error

	attachments []attachment // by key, or empty if the reply has none
}

// A Target tells which keys an op's answer is about, by their indexes in Keys.
type Target struct {
	Key      uint16
	History  uint16 // a quota's history key; for other ops, Key again
	Receipt  uint16 // a grant's idempotency key; for other ops, Key again
	Metered  bool
	Spends   bool // the answer gives the bucket's state
	Capacity int64
}

type attachment struct {
	text    string
	renewed bool
}

// Decode hands the script's answers to the call's ops.
func (c *Call) Decode() error {
	if c.Err != nil {
		return c.Err
	}
	if !c.readAttachments() {
		return fmt.Errorf("the script answered %d ops with %d bytes", len(c.Ops), len(c.Reply))
	}
	for i, op := range c.Ops {
		answer := c.Reply[i*scripts.AnswerSize:]
		op.State, op.Verdict = c.State(i), answer[0]
		if op.Action.Spends() {
			op.Delay, op.Token = toDuration(double(answer[17:])), double(answer[25:])
		} else if op.Verdict == scripts.VerdictUnfinished {
			op.Action, op.Cost, op.Token = scripts.ActionGiveRest, op.State.Remaining, double(answer[25:])
		}
		if len(c.attachments) > 0 {
			c.attach(op, c.Targets[i])
		}
	}
	return nil
}

// readAttachments reports whether the reply is well formed.
func (c *Call) readAttachments() bool {
	c.attachments = c.attachments[:0]
	if len(c.Reply) <= len(c.Ops)*scripts.AnswerSize {
		return len(c.Reply) == len(c.Ops)*scripts.AnswerSize
	}
	c.attachments = append(c.attachments, make([]attachment, len(c.Keys))...)
	rest := c.Reply[len(c.Ops)*scripts.AnswerSize:]
	for len(rest) >= scripts.AttachmentSize {
		key, end := int(binary.LittleEndian.Uint16([]byte(rest[:2]))), scripts.AttachmentSize+int(uint32At(rest[3:]))
		if key < 1 || key > len(c.Keys) || end > len(rest) {
			return false
		}
		c.attachments[key-1], rest = attachment{rest[scripts.AttachmentSize:end], rest[2] == 1}, rest[end:]
	}
	return rest == ""
}

func (c *Call) attach(op *Op, t Target) {
	if op.Action == scripts.ActionHistory {
		op.Attached = c.attachments[t.History].text
		return
	}
	op.Attached, op.Renewed = c.attachments[t.Key].text, c.attachments[t.Key].renewed
	if row, ok := op.Row(); ok {
		op.State.Granted = row.Granted
	}
}

// State reads the bucket's state from the answer to op i.
func (c *Call) State(i int) State {
	answer := c.Reply[i*scripts.AnswerSize:]
	return State{
		Refused:   answer[0] != scripts.VerdictFits,
		Banned:    answer[0] == scripts.VerdictBans,
		Remaining: int64(max(0, double(answer[1:]))),
		Reset:     toDuration(double(answer[9:])),
	}
}

// toDuration rounds microseconds up, so that waiting that long is enough.
func toDuration(us float64) time.Duration {
	const longest = float64(100 * 366 * 24 * time.Hour / time.Microsecond)
	return time.Duration(math.Ceil(min(max(us, 0), longest))) * time.Microsecond
}

func double(s string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(s[:8])))
}

func uint32At(s string) uint32 { return binary.LittleEndian.Uint32([]byte(s[:4])) }
