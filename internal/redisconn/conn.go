// Package redisconn connects to Redis in each of its modes, replaces clients after an
// outage, and makes Redis's errors safe to show. All users of Redis share one Conn.
package redisconn

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// The shared client's connections to each server, and its least wait for a reply.
const (
	sharedPoolSize = 16
	sharedTimeout  = 10 * time.Second
)

// noDeadline stands for no deadline on the limiter's sockets. A deadline would also pass
// while this process is stopped or starved, so the limiter counts its own timeouts.
const noDeadline = 24 * time.Hour

// A Conn is a process's way to one Redis. It keeps two clients with a pool each: one
// for the limiter's decisions and one that all other users share. So a slow or
// blocking command never holds a connection that a decision needs, and its failure
// does not count as an outage. It is safe for concurrent use, and serves one limiter.
type Conn struct {
	options   Options
	connector *connector
	decisions atomic.Pointer[Client]
	shared    atomic.Pointer[Client]
	held      atomic.Pointer[chan struct{}] // see Hold

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
}

// Open checks the options. It connects to nothing, so a Redis that is down is no error.
func Open(o Options) (*Conn, error) {
	o.Prefix, o.Timeout = cmp.Or(o.Prefix, DefaultPrefix), cmp.Or(o.Timeout, DefaultTimeout)
	connector, err := newConnector(o)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &Conn{options: o, connector: connector, ctx: ctx, cancel: cancel}, nil
}

// Options returns the options, with the defaults filled in.
func (c *Conn) Options() Options { return c.options }

// Prefix is what every key starts with, colon included.
func (c *Conn) Prefix() string { return c.options.Prefix + ":" }

// Client returns the shared client, and connects if there is none. Ask for it anew
// for each piece of work, since it is replaced after an outage. Do not close it.
func (c *Conn) Client(ctx context.Context) (*Client, error) {
	if held := c.held.Load(); held != nil {
		select {
		case <-*held:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for c.ctx.Err() == nil {
		if client := c.shared.Load(); client != nil {
			return client, nil
		}
		client, err := c.connector.connect(ctx, sharedPoolSize, max(sharedTimeout, c.options.SocketTimeout()), new(reserve))
		if err != nil {
			return nil, err
		}
		if !c.shared.CompareAndSwap(nil, client) || c.ctx.Err() != nil {
			_ = client.Close()
		}
	}
	return nil, redis.ErrClosed
}

// Discard makes the next call of Client connect anew, unless the client has been
// replaced already. Call it when a command got no answer or found a replica.
func (c *Conn) Discard(client *Client) {
	if c.shared.CompareAndSwap(client, nil) {
		c.closeLater(client)
	}
}

// Hold makes Client wait until release is called, so that nothing is written to a master
// that is being replaced.
func (c *Conn) Hold() (release func()) {
	held := make(chan struct{})
	c.held.Store(&held)
	return func() { close(held) }
}

// Decisions returns the limiter's client, which is nil until Reconnect has succeeded.
func (c *Conn) Decisions() *Client { return c.decisions.Load() }

// Reconnect makes a new client for the limiter and, if check accepts it, puts it in
// service and discards the shared one. An old client may hold dead connections or an
// old master or cluster layout, and stops dialling for a while after errors.
func (c *Conn) Reconnect(ctx context.Context, poolSize int, check func(*Client) error) error {
	c.connector.reserve.resize(reserveSize)
	client, err := c.connector.connect(ctx, poolSize, noDeadline, &c.connector.reserve)
	if err != nil {
		return err
	}
	if err := check(client); err != nil {
		_ = client.Close()
		return err
	}
	c.closeLater(c.decisions.Swap(client))
	c.closeLater(c.shared.Swap(nil))
	return nil
}

// closeLater closes a client that is out of service, once its commands have had time to end.
func (c *Conn) closeLater(client *Client) {
	if client != nil {
		ctx, cancel := context.WithTimeout(c.ctx, c.options.SocketTimeout())
		context.AfterFunc(ctx, func() { cancel(); _ = client.Close() })
	}
}

// Close closes the clients, which ends their blocking reads. Close the limiter first.
func (c *Conn) Close() {
	c.cancel()
	c.connector.reserve.resize(0)
	for _, client := range []*Client{c.decisions.Load(), c.shared.Load()} {
		if client != nil {
			_ = client.Close()
		}
	}
}
