// Package backend forwards requests to pools of URLs. It changes as little of
// a request as net/http allows, and keeps a pool from being given more work
// than it can do.
package backend

import (
	"net/url"
	"time"
)

// Balance says how a pool chooses among its URLs.
type Balance uint8

const (
	// LeastBusy picks the URL with the fewest requests in flight.
	LeastBusy Balance = iota
	// ByClient keeps a client on one URL, the same on every instance.
	ByClient
)

// UnixScheme is that of a URL whose path is a unix socket.
const UnixScheme = "unix"

// Config describes a pool. Start from Defaults.
type Config struct {
	Name string
	// URLs hold a scheme (http, https or h2c), a host and perhaps a port, or else UnixScheme and a path.
	URLs    []*url.URL
	Balance Balance
	// MaxInFlight caps the requests at all URLs together; 0 is no cap.
	MaxInFlight  int
	QueueSize    int
	QueueTimeout time.Duration
	// Challenge has a busy pool turn away the requests that can be challenged, with queue.ErrBusy.
	Challenge bool
	// Unbuffered makes a pool with a cap stream its bodies, as one without a cap does.
	Unbuffered bool
	// Timeout runs from the end of the upload to the response's headers.
	Timeout     time.Duration
	HealthCheck *HealthCheck
	TLS         TLS
	// Host replaces the client's Host header unless it is empty.
	Host string
	// HeaderCase lists request headers to send in exactly this spelling.
	HeaderCase []string
	// Upgrades lists the protocols that are tunnelled besides WebSocket.
	Upgrades []string
	// Demo selects the built-in backend in place of URLs.
	Demo bool
}

// HealthCheck asks each URL for Path once every Interval.
type HealthCheck struct {
	Path     string
	Interval time.Duration
	// Host is sent unless the pool has a Host. If both are empty, the URL's is.
	Host string
}

// TLS says how https URLs are verified. The zero value uses the system's roots
// and the URL's host.
type TLS struct {
	RootsPEM   string
	ServerName string
	// Fingerprint, unless empty, is the only thing that is verified.
	Fingerprint Fingerprint
}

// Defaults returns the settings of a pool that has no URLs yet.
func Defaults(name string) Config {
	return Config{Name: name, QueueSize: 1000, QueueTimeout: 10 * time.Second, Timeout: time.Minute}
}

// Stats is a pool's state at one moment.
type Stats struct {
	Name                          string
	InFlight, MaxInFlight, Queued int
	Busy                          bool   // pages get the challenge
	Shed                          uint64 // requests that found the queue full or waited too long
	Streamed                      uint64 // bodies that did not fit in a buffer
	CutOff                        uint64 // those of them that were too slow to keep their slot
	URLs                          []URLStats
}

// URLStats is the state of one URL in a pool.
type URLStats struct {
	URL      string
	Healthy  bool
	InFlight int
}
