package redisconn

import "time"

// Options say where Redis is and how to reach it.
type Options struct {
	URL     string // in go-redis's form for the mode
	Mode    Mode
	CAFile  string        // trusted for rediss:// in place of the system's roots
	Prefix  string        // of every key; by default DefaultPrefix
	Timeout time.Duration // for a decision; by default DefaultTimeout
}

// The defaults of Options.
const (
	DefaultPrefix  = "sluice"
	DefaultTimeout = 250 * time.Millisecond
)

// A Mode is the way in which Redis is deployed.
type Mode uint8

// The modes.
const (
	Single Mode = iota
	Sentinel
	Cluster
	// Proxy is one address in front of several shards. The keys of a command must share a
	// {tag}, a script needs a key, and only commands that name a key are sure to pass.
	Proxy
)

// String gives the mode's name in the config.
func (m Mode) String() string { return [...]string{"single", "sentinel", "cluster", "proxy"}[m] }

// Sharded reports whether keys with different {tags} may be on different servers.
func (m Mode) Sharded() bool { return m == Cluster || m == Proxy }

// Validate reports what is wrong with the options, and takes CAFile from readFile.
// It never quotes the URL, which may hold a password.
func (o Options) Validate(readFile func(name string) ([]byte, error)) error {
	_, _, err := o.readURL(readFile)
	return err
}

// SocketTimeout bounds the waits that no request shares: look-ups, and probes that must first connect.
func (o Options) SocketTimeout() time.Duration { return max(2*time.Second, 4*o.Timeout) }
