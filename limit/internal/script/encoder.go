package script

import (
	"encoding/binary"
	"math"
	"time"

	"sluice/scripts"
)

// An Encoder turns a call's ops into the script's keys and argument.
type Encoder struct {
	prefix string // of each key, with its colon

	keys   map[Key]uint16 // positions, from 1
	order  []Key
	limits map[*Limit]uint16
	text   []byte
}

func NewEncoder(prefix string) *Encoder {
	return &Encoder{prefix: prefix, keys: map[Key]uint16{}, limits: map[*Limit]uint16{}}
}

// Encode fills in the call from its ops. The time picks the quota periods that are sent.
func (e *Encoder) Encode(c *Call, now time.Time) {
	clear(e.keys)
	clear(e.limits)
	e.order = e.order[:0]
	c.Arg, c.Targets, c.Reply, c.Err = append(c.Arg[:0], make([]byte, scripts.HeaderSize)...), c.Targets[:0], "", nil

	for _, op := range c.Ops {
		if e.limits[op.Limit] == 0 {
			e.limits[op.Limit] = uint16(len(e.limits) + 1)
			c.Arg = appendLimit(c.Arg, op.Limit, now)
		}
		if scripts.Algorithms[op.Limit.Algorithm].Small {
			e.position(op.Key)
		}
		if op.Limit.Bans() {
			e.position(op.Key.ban())
		}
	}
	binary.LittleEndian.PutUint16(c.Arg[0:], uint16(len(e.limits)))
	binary.LittleEndian.PutUint16(c.Arg[2:], uint16(len(e.order)))
	binary.LittleEndian.PutUint16(c.Arg[4:], uint16(len(c.Ops)))

	for _, op := range c.Ops {
		k, ban := e.position(op.Key), uint16(0)
		if op.Limit.Bans() {
			ban = e.position(op.Key.ban())
		}
		c.Arg = append(c.Arg, byte(op.Action))
		for _, n := range [...]uint16{e.limits[op.Limit], k, ban} {
			c.Arg = binary.LittleEndian.AppendUint16(c.Arg, n)
		}
		c.Arg = appendDoubles(c.Arg, float64(op.Cost), op.Token)
		c.Targets = append(c.Targets, Target{k - 1, op.Metered, op.Action.Spends(), op.Limit.Capacity})
	}
	c.Keys = e.appendKeys(c.Keys[:0])
}

func (e *Encoder) position(k Key) uint16 {
	n := e.keys[k]
	if n == 0 {
		e.order = append(e.order, k)
		n = uint16(len(e.order))
		e.keys[k] = n
	}
	return n
}

// appendKeys cuts all the keys from one string.
func (e *Encoder) appendKeys(keys []string) []string {
	e.text = e.text[:0]
	for i := range e.order {
		e.text = append(append(e.text, e.prefix...), e.order[i].Text()...)
	}
	all := string(e.text)
	for i := range e.order {
		n := len(e.prefix) + len(e.order[i].Text())
		keys, all = append(keys, all[:n]), all[n:]
	}
	return keys
}

func appendLimit(b []byte, l *Limit, now time.Time) []byte {
	b = append(b, l.Algorithm, toByte(l.Shadow), toByte(l.Refundable))
	b = appendDoubles(b, float64(l.Ban.Microseconds()), float64(l.Capacity))
	if l.Periods != nil {
		return appendDoubles(b, l.Periods(now)[:]...)
	}
	return appendDoubles(b, l.Params[:]...)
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
