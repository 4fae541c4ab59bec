package limit

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest"

	"sluice/scripts"
	"sluice/test/redistest"
)

// epoch is when timelines start: a Wednesday, at noon.
var epoch = time.Date(2031, time.January, 15, 12, 0, 0, 0, time.UTC)

// fatal is what testing.T and rapid.T share.
type fatal interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a Limiter whose store is on a clock that the test moves.
type rig struct {
	*Limiter
	micros atomic.Int64
	client redis.UniversalClient // nil on the embedded store
}

// clockKeys hold the time: one on each master of a cluster.
var clockKeys = []string{"a", "b", "c"}

// clockShim makes the script read the time from a key, and keeps keys from
// expiring on the real clock.
const clockShim = `
local real, try = redis.call, redis.pcall
local redis = { call = function(command, ...)
  if command == 'TIME' then
    for _, key in ipairs({ 'a', 'b', 'c' }) do
      local time = try('HMGET', key, 'seconds', 'micros')
      if not time.err then
        return time
      end
    end
  elseif command == 'SET' or command == 'EXPIRE' then
    local args = { ... }
    assert(string.match(args[#args], '^[1-9]%d*$'), 'bad expiry')
    args[#args] = '3600'
    return real(command, unpack(args))
  end
  return real(command, ...)
end }
`

// eachStore runs the test on the embedded store, on a single Redis, and in any further modes.
func eachStore(t *testing.T, test func(t *testing.T, r *rig), modes ...Mode) {
	t.Helper()
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, embeddedRig(t, ""))
	})
	for _, mode := range append(modes, Single) {
		t.Run(mode.String(), func(t *testing.T) {
			t.Parallel()
			test(t, redisRig(t, mode))
		})
	}
}

func redisRig(t *testing.T, mode Mode) *rig {
	r, o := new(rig), &RedisOptions{Mode: mode, Timeout: time.Minute, OnFailure: FailDeny}
	switch mode {
	case Single:
		server := redistest.Start(t)
		o.URL, r.client = server.URL(), server.Client
	case Sentinel:
		group := redistest.StartSentinel(t)
		o.URL, r.client = group.URL(), group.Master.Client
	case Cluster:
		cluster := redistest.StartCluster(t, 0)
		o.URL, r.client = cluster.URL(), redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{cluster.Masters[0].Addr}})
		t.Cleanup(func() { _ = r.client.Close() })
	}
	// A failed settlement shows only in the log.
	log := zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel), zaptest.WrapOptions(zap.Hooks(func(zapcore.Entry) error {
		t.Fail()
		return nil
	})))
	r.open(t, Options{Redis: o, Log: log, Clock: r.now, script: clockShim + scripts.Source()})
	return r
}

func embeddedRig(t *testing.T, stateFile string) *rig {
	r := new(rig)
	r.open(t, Options{Clock: r.now, StateFile: stateFile})
	return r
}

func (r *rig) open(t *testing.T, o Options) {
	r.set(t, epoch)
	var err error
	if r.Limiter, err = Open(o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
}

func (r *rig) now() time.Time { return time.UnixMicro(r.micros.Load()) }

func (r *rig) set(t fatal, now time.Time) {
	r.micros.Store(now.UnixMicro())
	if r.client == nil {
		return
	}
	for _, key := range clockKeys {
		if err := r.client.HSet(context.Background(), key, "seconds", now.Unix(), "micros", now.Nanosecond()/1000).Err(); err != nil {
			t.Fatalf("set the clock: %v", err)
		}
	}
}

func (r *rig) advance(t fatal, d time.Duration) { r.set(t, r.now().Add(d)) }

func (r *rig) decide(t fatal, charges ...Charge) *Decision {
	t.Helper()
	d := new(Decision)
	if err := r.Decide(charges, d); err != nil {
		t.Fatalf("Decide: %v", err)
	}
	return d
}

// ask is decide, but always asks the store.
func (r *rig) ask(t fatal, charges ...Charge) *Decision {
	t.Helper()
	r.refusals.ForgetRecent()
	return r.decide(t, charges...)
}

// admits sends the request until it is refused, and checks how many got in.
func (r *rig) admits(t fatal, want int, charges ...Charge) (refusal *Decision) {
	t.Helper()
	for got := 0; got <= want; got++ {
		if d := r.ask(t, charges...); !d.Allowed {
			if got != want {
				t.Fatalf("%d admitted, want %d", got, want)
			}
			return d
		}
	}
	t.Fatalf("more than %d admitted", want)
	return nil
}

var clients atomic.Int64

// newClient returns a client that no store has seen.
func newClient() string { return "client-" + strconv.FormatInt(clients.Add(1), 10) }

// build makes a limit of the spec at the given rate, named "limit" unless it says.
func build(t fatal, rate string, spec Spec) *Limit {
	t.Helper()
	var err error
	if rate != "" {
		if spec.Rate, err = ParseRate(rate); err != nil {
			t.Fatalf("%v", err)
		}
	}
	if spec.Name == "" {
		spec.Name = "limit"
	}
	l, err := New(spec)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return l
}

func one(l *Limit, client string) Charge { return Charge{Limit: l, Client: client, Cost: 1} }

func refundAll(int) int64 { return 0 }

// refunding returns the costs that refund the selected charges and leave the others.
func refunding(charges []Charge, refund func(i int) bool) func(int) int64 {
	return func(i int) int64 {
		if refund(i) {
			return 0
		}
		return charges[i].Cost
	}
}

func equal[T comparable](t fatal, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}

// outcome is all that a caller sees of a decision.
func outcome(d *Decision) string {
	return fmt.Sprintf("allowed %v, delay %v, wait %v, %+v", d.Allowed, d.Delay, d.Wait, d.States)
}
