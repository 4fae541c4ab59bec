package redisconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// A Client is a go-redis client of the mode's kind.
type Client struct {
	redis.UniversalClient
	Cluster *redis.ClusterClient // the same, in cluster mode
}

// A connector makes clients.
type connector struct {
	mode    Mode
	network string
	base    redis.UniversalOptions
	nodes   atomic.Pointer[[]string] // the URL's addresses, and a cluster's as last seen
}

func newConnector(o Options) (*connector, error) {
	base, network, err := o.readURL(os.ReadFile)
	if err != nil {
		return nil, err
	}
	base.MaxRetries, base.DialerRetries = -1, 1
	base.MinRetryBackoff, base.MaxRetryBackoff = -1, -1 // or a pipeline sleeps before it follows a redirect
	base.PipelinePoolSize, base.ConnMaxIdleTime = -1, -1
	base.DialTimeout, base.ReadTimeout, base.WriteTimeout = o.SocketTimeout(), o.SocketTimeout(), o.SocketTimeout()
	base.ContextTimeoutEnabled = true
	// Nothing is sent on connecting that an ACL would have to allow.
	base.Protocol, base.DisableIdentity = 2, true
	base.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	dial := redis.NewDialer(&redis.Options{DialTimeout: base.DialTimeout, TLSConfig: base.TLSConfig})
	base.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if secure, ok := conn.(*tls.Conn); ok {
			return checkedConn{secure}, err
		}
		return conn, err
	}
	c := &connector{mode: o.Mode, network: network, base: base}
	c.nodes.Store(&base.Addrs)
	return c, nil
}

// A checkedConn shows go-redis the socket under TLS, so that it sees before use
// that Redis has closed an idle connection. Otherwise that would be an outage.
type checkedConn struct{ *tls.Conn }

func (c checkedConn) SyscallConn() (syscall.RawConn, error) {
	return c.NetConn().(syscall.Conn).SyscallConn()
}

// connect returns a new client that knows where the masters are.
func (c *connector) connect(ctx context.Context, poolSize int, ioTimeout time.Duration) (*Client, error) {
	base := c.base
	base.PoolSize, base.ReadTimeout, base.WriteTimeout = poolSize, ioTimeout, ioTimeout
	switch c.mode {
	case Sentinel:
		// go-redis would wait for every sentinel that it is given, a hung one too.
		sentinel, err := firstAnswer(ctx, c.base.Addrs, c.askSentinel)
		if err != nil {
			return nil, err
		}
		o := base.Failover()
		o.SentinelAddrs = []string{sentinel}
		return &Client{UniversalClient: redis.NewFailoverClient(o)}, nil
	case Cluster:
		o := base.Cluster()
		o.ClusterSlots, o.DisableRoutingPolicies = c.clusterSlots, true // the policies need COMMAND
		o.NewClient = func(node *redis.Options) *redis.Client {
			node.Addr = cmp.Or(node.NodeAddress, node.Addr) // go-redis blanks a loopback host from ClusterSlots
			return redis.NewClient(node)
		}
		cluster := redis.NewClusterClient(o)
		if _, err := cluster.MasterForKey(ctx, ""); err != nil { // only the first call waits for a layout
			_ = cluster.Close()
			return nil, err
		}
		return &Client{cluster, cluster}, nil
	default:
		o := base.Simple()
		o.Network = c.network
		return &Client{UniversalClient: redis.NewClient(o)}, nil
	}
}

func (c *connector) optionsFor(address string) *redis.Options {
	o := c.base.Simple()
	o.Network, o.Addr = c.network, address
	return o
}

// askSentinel returns the address if the sentinel there knows the master.
func (c *connector) askSentinel(ctx context.Context, address string) (string, error) {
	o := c.optionsFor(address)
	o.Username, o.Password, o.DB = c.base.SentinelUsername, c.base.SentinelPassword, 0
	sentinel := redis.NewSentinelClient(o)
	context.AfterFunc(ctx, func() { _ = sentinel.Close() })
	err := sentinel.GetMasterAddrByName(ctx, c.base.MasterName).Err()
	if errors.Is(err, redis.Nil) {
		err = errors.New("the sentinel knows no master by the master_name in redis.url")
	}
	return address, err
}

// clusterSlots stands in for go-redis's own look-up, which asks one node at a time.
func (c *connector) clusterSlots(ctx context.Context) ([]redis.ClusterSlot, error) {
	slots, err := firstAnswer(ctx, *c.nodes.Load(), c.askNode)
	if err == nil {
		nodes := slices.Clone(c.base.Addrs)
		for _, slot := range slots {
			for _, node := range slot.Nodes {
				nodes = append(nodes, node.Addr)
			}
		}
		slices.Sort(nodes)
		c.nodes.Store(new(slices.Compact(nodes)))
	}
	return slots, err
}

func (c *connector) askNode(ctx context.Context, address string) ([]redis.ClusterSlot, error) {
	client := redis.NewClient(c.optionsFor(address))
	context.AfterFunc(ctx, func() { _ = client.Close() })
	slots, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // its reply is what ClusterOptions.ClusterSlots returns
	if err == nil && len(slots) == 0 {
		err = errors.New("the cluster has no slots assigned")
	}
	ownHost, _, _ := net.SplitHostPort(address)
	for _, slot := range slots {
		for i, node := range slot.Nodes {
			host, port, _ := net.SplitHostPort(node.Addr)
			slot.Nodes[i].Addr = net.JoinHostPort(cmp.Or(host, ownHost), port) // a node may leave its own out
		}
	}
	return slots, err
}
