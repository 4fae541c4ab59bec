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
}

// A Target tells the embedded store which bucket an op's answer is about.
type Target struct {
	Key      uint16 // index in Keys
	Metered  bool
	Spends   bool // the answer gives the bucket's state
	Capacity int64
}

// Decode hands the script's answers to the call's ops.
func (c *Call) Decode() error {
	if c.Err != nil {
		return c.Err
	}
	if len(c.Reply) != len(c.Ops)*scripts.AnswerSize {
		return fmt.Errorf("the script answered %d ops with %d bytes", len(c.Ops), len(c.Reply))
	}
	for i, op := range c.Ops {
		op.State = c.State(i)
		if op.Action.Spends() {
			answer := c.Reply[i*scripts.AnswerSize:]
			op.Delay, op.Token = toDuration(double(answer[17:])), double(answer[25:])
		}
	}
	return nil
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
