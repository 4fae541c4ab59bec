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
	limits map[limitUse]uint16
	text   []byte
}

// A limitUse is a limit of a call. A quota is there twice if only some of its clients are metered.
type limitUse struct {
	*Limit
	metered bool
}

func useOf(op *Op) limitUse {
	return limitUse{op.Limit, op.Metered && op.Limit.Algorithm == scripts.Quota}
}

func NewEncoder(prefix string) *Encoder {
	return &Encoder{prefix: prefix, keys: map[Key]uint16{}, limits: map[limitUse]uint16{}}
}

// Encode fills in the call from its ops. The time picks the quota periods that are sent.
func (e *Encoder) Encode(c *Call, now time.Time) {
	clear(e.limits)
	c.Arg, c.Targets, c.Reply, c.Err = append(c.Arg[:0], make([]byte, scripts.HeaderSize)...), c.Targets[:0], "", nil
	for _, op := range c.Ops {
		if use := useOf(op); e.limits[use] == 0 {
			e.limits[use] = uint16(len(e.limits) + 1)
			c.Arg = appendLimit(c.Arg, use, now)
		}
	}
	small := e.placeKeys(c.Ops)
	binary.LittleEndian.PutUint16(c.Arg[0:], uint16(len(e.limits)))
	binary.LittleEndian.PutUint16(c.Arg[2:], small)
	binary.LittleEndian.PutUint16(c.Arg[4:], uint16(len(c.Ops)))

	e.text = e.text[:0]
	textAt := len(c.Arg) + len(c.Ops)*scripts.OpSize + 1
	for _, op := range c.Ops {
		k, second, cost := e.position(op.Key), e.secondPosition(op), op.Cost
		target := Target{k - 1, k - 1, k - 1, op.Metered, op.Action.Spends(), op.Limit.Capacity}
		if op.Limit.Algorithm == scripts.Quota {
			target.History += small
		}
		if op.Action == scripts.ActionGrant && second > 0 {
			target.Receipt = second - 1
		}
		if op.Action == scripts.ActionList { // its cost is the position of its text
			cost = int64(textAt + len(e.text))
			e.text = append(binary.LittleEndian.AppendUint32(e.text, uint32(len(op.Text))), op.Text...)
		}
		c.Arg = append(c.Arg, byte(op.Action))
		for _, n := range [...]uint16{e.limits[useOf(op)], k, second} {
			c.Arg = binary.LittleEndian.AppendUint16(c.Arg, n)
		}
		c.Arg, c.Targets = appendDoubles(c.Arg, float64(cost), op.Token), append(c.Targets, target)
	}
	c.Arg = append(c.Arg, e.text...)
	c.Keys = e.appendKeys(c.Keys[:0])
}

// placeKeys gives the small keys and the quotas' histories their positions, and counts the former.
func (e *Encoder) placeKeys(ops []*Op) (small uint16) {
	clear(e.keys)
	e.order = e.order[:0]
	for _, op := range ops {
		if op.Limit.Algorithm == scripts.Quota {
			e.position(op.Key)
		}
	}
	quotas := len(e.order)
	for _, op := range ops {
		if a := op.Limit.Algorithm; a != scripts.Quota && a != scripts.NoAlgorithm && scripts.Algorithms[a].Small {
			e.position(op.Key)
		}
		e.secondPosition(op)
	}
	small = uint16(len(e.order))
	for i := range quotas {
		e.order = append(e.order, e.order[i].history())
	}
	return small
}

// secondPosition returns the position of a grant's idempotency key or of a bucket's ban, or 0.
func (e *Encoder) secondPosition(op *Op) uint16 {
	switch {
	case op.Action == scripts.ActionGrant && op.Text != "":
		return e.position(op.Key.receipt(op.Text))
	case op.Action != scripts.ActionGrant && op.Limit.Bans():
		return e.position(op.Key.ban())
	}
	return 0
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

func appendLimit(b []byte, l limitUse, now time.Time) []byte {
	b = append(b, l.Algorithm, toByte(l.Shadow), toByte(l.Refundable), toByte(l.CountLater), l.PeriodKind, toByte(l.metered))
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
