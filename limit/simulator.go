package limit

import (
	"context"
	"time"

	"go.uber.org/zap"

	"sluice/limit/internal/batch"
	"sluice/limit/internal/embedded"
	"sluice/limit/internal/script"
	"sluice/scripts"
)

// A Simulator decides requests of the past: it runs the script on an embedded
// store, at the times that it is given. It starts no goroutine and touches no
// file or network. It is not safe for concurrent use.
type Simulator struct {
	now      time.Time // at which the next call starts
	moved    time.Time // of the last op added
	embedded *embedded.Store
	store    batch.Store // marks the ops that were spent
	encoder  *script.Encoder
	call     script.Call
}

// A Trial is one request in a simulation. It ends as soon as it is decided, so it
// holds no concurrency slot.
type Trial struct {
	Charges  []Charge
	After    time.Duration     // past the time given to Decide, but within its Unix second; never less than an earlier trial's
	Cost     func(i int) int64 // if set, settles the request as Decision.Settle does, before the next is decided
	Decision Decision

	clock [1]script.Op // moves the script's clock to this trial's time
}

// NewSimulator returns a Simulator with no buckets.
func NewSimulator() *Simulator {
	s := &Simulator{encoder: script.NewEncoder("")}
	s.embedded = embedded.New(func() time.Time { return s.now }, zap.NewNop(), embedded.Bounds{})
	return s
}

// Evictions counts the live buckets that were dropped because the store was full.
func (s *Simulator) Evictions() uint64 {
	_, evictions := s.embedded.Size()
	return evictions
}

// Decide decides the trials in order, all within one second. Many trials to a call are
// much faster than one.
func (s *Simulator) Decide(now time.Time, trials []Trial) error {
	first := 0
	for i := range trials {
		t := &trials[i]
		d := &t.Decision
		d.reset(t.Charges)
		if err := d.prepare(false); err != nil {
			s.call.Ops = s.call.Ops[:0]
			return err
		}
		setActions(d.ops, true)
		s.moveTo(now.Add(t.After), t)
		s.add(d.ops)
		if len(s.call.Ops) >= batch.MaxOps || i == len(trials)-1 || t.maySettle() {
			if err := s.finish(trials[first : i+1]); err != nil {
				return err
			}
			first = i + 1
		}
	}
	return s.flush()
}

// moveTo sets the time of the ops that are added next.
func (s *Simulator) moveTo(at time.Time, t *Trial) {
	switch ops := t.Decision.ops; {
	case len(s.call.Ops) == 0:
		s.now, s.moved = at, at
	case len(ops) > 0 && !at.Equal(s.moved):
		t.clock[0] = script.Op{Action: scripts.ActionClock, Key: ops[0].Key, Limit: ops[0].Limit, Token: float64(at.UnixMicro())}
		s.add(t.clock[:])
		s.moved = at
	}
}

// maySettle reports whether the trials after this one must wait for its settlement.
func (t *Trial) maySettle() bool {
	for i, c := range t.Charges {
		if c.Limit.spec.Algorithm == Concurrency || c.startsTooShort() {
			return true
		}
		if t.Cost != nil && (t.Cost(i) != c.Limit.reserved(c.Cost) || !c.Limit.spec.CountLater && c.Limit.script.Bans()) {
			return true
		}
	}
	return false
}

// finish decides the waiting trials, and puts the last one's settlement first in the next call.
func (s *Simulator) finish(trials []Trial) error {
	if err := s.flush(); err != nil {
		return err
	}
	for i := range trials {
		d := &trials[i].Decision
		d.takeAnswers(d.ops, &s.store)
	}
	s.now = s.moved
	last := &trials[len(trials)-1]
	d := &last.Decision
	if d.scratch = d.scratch[:0]; last.Cost != nil {
		d.settlements(nil, last.Cost)
	}
	s.add(d.appendKeeps(d.appendReleases(d.scratch)))
	return nil
}

func (s *Simulator) add(ops []script.Op) {
	for i := range ops {
		s.call.Ops = append(s.call.Ops, &ops[i])
	}
}

func (s *Simulator) flush() error {
	if len(s.call.Ops) == 0 {
		return nil
	}
	s.encoder.Encode(&s.call, s.now)
	s.embedded.Run(context.Background(), []*script.Call{&s.call})
	err := s.call.Decode()
	s.call.Ops = s.call.Ops[:0]
	return err
}
