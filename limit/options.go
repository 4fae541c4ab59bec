package limit

import (
	"errors"
	"os"
	"time"

	"go.uber.org/zap"

	"sluice/internal/redisconn"
	"sluice/limit/internal/embedded"
)

// Options say where a Limiter keeps its counts. The zero value is an embedded
// store that lasts as long as the process.
type Options struct {
	Redis     *RedisOptions    // nil for the embedded store
	StateFile string           // where the embedded store saves quota counts, from which they move to Redis; empty for nowhere
	Log       *zap.Logger      // optional
	Clock     func() time.Time // the embedded store's clock; by default time.Now

	// Conn, if set with Redis, is a connection made from Redis.ConnOptions that the caller
	// shares and closes. Without it the Limiter opens and closes its own.
	Conn *redisconn.Conn

	bounds embedded.Bounds // for tests
	script string          // for tests: what Redis runs in place of the script, on Clock's time
}

// RedisOptions describe a Redis that instances share.
type RedisOptions struct {
	URL       string // in go-redis's form for the mode
	Mode      Mode
	CAFile    string        // trusted for rediss:// in place of the system's roots
	Prefix    string        // of every key; by default DefaultPrefix
	Timeout   time.Duration // for Redis to answer a batch; by default DefaultTimeout
	OnFailure OnFailure
}

// ConnOptions returns the part of the options that says how to connect.
func (o RedisOptions) ConnOptions() redisconn.Options {
	return redisconn.Options{URL: o.URL, Mode: o.Mode, CAFile: o.CAFile, Prefix: o.Prefix, Timeout: o.Timeout}
}

// Validate reports what is wrong with the options. It never quotes the URL, which
// may hold a password.
func (o RedisOptions) Validate() error { return o.ValidateWith(os.ReadFile) }

// ValidateWith is Validate with CAFile taken from readFile, for a caller that
// keeps its own copies of files.
func (o RedisOptions) ValidateWith(readFile func(name string) ([]byte, error)) error {
	return errors.Join(o.OnFailure.validate(), o.ConnOptions().Validate(readFile))
}

// The defaults of RedisOptions.
const (
	DefaultPrefix  = redisconn.DefaultPrefix
	DefaultTimeout = redisconn.DefaultTimeout
)

// A Mode is the way in which Redis is deployed.
type Mode = redisconn.Mode

// The modes.
const (
	Single   = redisconn.Single
	Sentinel = redisconn.Sentinel
	Cluster  = redisconn.Cluster
	Proxy    = redisconn.Proxy
)

// OnFailure says what happens to requests while Redis cannot decide.
type OnFailure uint8

// The choices for OnFailure.
const (
	FailLocal OnFailure = iota // apply the same limits in this process alone
	FailAllow                  // admit everything
	FailDeny                   // return ErrUnavailable
)

// String gives the choice's name in the config.
func (f OnFailure) String() string { return [...]string{"local", "allow", "deny"}[f] }

func (f OnFailure) validate() error {
	if f > FailDeny {
		return errors.New("on_failure is out of range")
	}
	return nil
}

// Stats are a Limiter's counters since it was opened.
type Stats struct {
	Store      string // embedded, single, sentinel, cluster or proxy
	Up         bool   // false while Redis, or any shard of it, is known to be down
	Calls      uint64 // batches sent to a store
	Decisions  uint64 // decisions and settlements in those batches
	Remembered uint64 // refusals answered without a store
	Fallbacks  uint64 // requests that met OnFailure
	Failures   uint64 // times that Redis or a shard went down
	Evictions  uint64 // live buckets that the embedded store dropped when full
	Buckets    int    // keys in the embedded store

	OnFailure  string // local, allow or deny; empty without Redis
	Shards     int    // Redis's masters: 1 unless it is a cluster, and 0 without Redis
	ShardsDown int
	Uncounted  uint64 // quota units that were admitted, and that Redis lacks or may lack
	Unsaved    bool   // the last write to the state file failed
}
