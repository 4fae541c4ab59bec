package limit

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// This file is the Go side of the script's formats; scripts/formats.lua is the other.

// An action is what a line asks of the script.
type action uint8

const (
	actCharge action = iota + 1
	actLastCharge
	actPeek
	actReset
	actGive
	actKeep
	actRenew
	actAdd
	actClock
	actRefused
)

const (
	verdictFits = iota
	verdictRefuses
	verdictBans

	answerSize = 33
)

// A line is one action on one bucket, and the script's answer to it.
type line struct {
	action  action
	metered bool
	key     key
	limit   *Limit
	cost    int64
	token   float64 // names a lease or a time on the way in; a charge's answer puts its stamp here

	state State
	delay time.Duration

	charge int    // the index of the Charge that the line is for
	store  *store // where a charge was spent; nil if it was not
	owed   bool   // a quota charge that the local store took in Redis's place
}

// A call is one run of the script. It copies what it needs from its lines, so
// that it may outlive the requests that gave up on it.
type call struct {
	keys  []string
	arg   []byte
	uses  []use // one for each line
	reply string
	err   error

	lines []*line
}

// A use tells the embedded store what a line's answer is about.
type use struct {
	key      uint16 // index in keys
	metered  bool
	answered bool // the answer gives the bucket's state
	capacity int64
}

// An encoder turns a call's lines into the script's keys and argument.
type encoder struct {
	prefix string // of each key, with its colon

	keys   map[key]uint16 // positions, from 1
	order  []key
	limits map[*Limit]uint16
	text   []byte
}

func newEncoder(prefix string) *encoder {
	return &encoder{prefix: prefix, keys: map[key]uint16{}, limits: map[*Limit]uint16{}}
}

func (e *encoder) encode(c *call, now time.Time) {
	clear(e.keys)
	clear(e.limits)
	e.order = e.order[:0]
	c.arg, c.uses, c.reply, c.err = append(c.arg[:0], 0, 0, 0, 0, 0, 0), c.uses[:0], "", nil

	for _, ln := range c.lines {
		if e.limits[ln.limit] == 0 {
			e.limits[ln.limit] = uint16(len(e.limits) + 1)
			c.arg = appendLimit(c.arg, ln.limit, now)
		}
		if ln.key.small() {
			e.position(ln.key)
		}
		if ln.limit.bans() {
			e.position(ln.key.ban())
		}
	}
	binary.LittleEndian.PutUint16(c.arg[0:], uint16(len(e.limits)))
	binary.LittleEndian.PutUint16(c.arg[2:], uint16(len(e.order)))
	binary.LittleEndian.PutUint16(c.arg[4:], uint16(len(c.lines)))

	for _, ln := range c.lines {
		k, ban := e.position(ln.key), uint16(0)
		if ln.limit.bans() {
			ban = e.position(ln.key.ban())
		}
		c.arg = append(c.arg, byte(ln.action))
		for _, n := range [...]uint16{e.limits[ln.limit], k, ban} {
			c.arg = binary.LittleEndian.AppendUint16(c.arg, n)
		}
		c.arg = appendDoubles(c.arg, float64(ln.cost), ln.token)
		c.uses = append(c.uses, use{k - 1, ln.metered, ln.action <= actLastCharge, ln.limit.capacity})
	}
	c.keys = e.appendKeys(c.keys[:0])
}

func (e *encoder) position(k key) uint16 {
	n := e.keys[k]
	if n == 0 {
		e.order = append(e.order, k)
		n = uint16(len(e.order))
		e.keys[k] = n
	}
	return n
}

// appendKeys cuts all the keys from one string.
func (e *encoder) appendKeys(keys []string) []string {
	e.text = e.text[:0]
	for i := range e.order {
		e.text = append(append(e.text, e.prefix...), e.order[i].text()...)
	}
	all := string(e.text)
	for i := range e.order {
		n := len(e.prefix) + len(e.order[i].text())
		keys, all = append(keys, all[:n]), all[n:]
	}
	return keys
}

func appendLimit(b []byte, l *Limit, now time.Time) []byte {
	b = append(b, byte(l.spec.Algorithm), toByte(l.spec.Shadow), toByte(l.spec.Refundable))
	b = appendDoubles(b, micros(l.spec.Ban), float64(l.capacity))
	if l.spec.Algorithm == Quota {
		return appendDoubles(b, l.periodsAround(now)[:]...)
	}
	return appendDoubles(b, l.params[:]...)
}

// decode hands the script's answers to the call's lines.
func (c *call) decode() error {
	if c.err != nil {
		return c.err
	}
	if len(c.reply) != len(c.lines)*answerSize {
		return fmt.Errorf("the script answered %d lines with %d bytes", len(c.lines), len(c.reply))
	}
	for i, ln := range c.lines {
		ln.state = c.state(i)
		if ln.action <= actLastCharge {
			answer := c.reply[i*answerSize:]
			ln.delay, ln.token = toDuration(double(answer[17:])), double(answer[25:])
		}
	}
	return nil
}

// state reads the bucket's state from the answer to line i.
func (c *call) state(i int) State {
	answer := c.reply[i*answerSize:]
	return State{
		Refused:   answer[0] != verdictFits,
		Banned:    answer[0] == verdictBans,
		Remaining: int64(max(0, double(answer[1:]))),
		Reset:     toDuration(double(answer[9:])),
	}
}

// toDuration rounds microseconds up, so that waiting that long is enough.
func toDuration(us float64) time.Duration {
	const longest = float64(10 * maxSpan / time.Microsecond)
	return time.Duration(math.Ceil(min(max(us, 0), longest))) * time.Microsecond
}

func toByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func appendDoubles(b []byte, values ...float64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
	}
	return b
}

func double(s string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(s[:8])))
}
