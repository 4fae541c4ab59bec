package redisconn

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// A Client is a go-redis client of the mode's kind.
type Client struct {
	redis.UniversalClient
	Cluster *redis.ClusterClient // the same, in cluster mode
	Master  string               // the master's address, in sentinel mode

	cancel context.CancelFunc
}

// Close also ends the client's dials and reads, which may have no deadline.
func (c *Client) Close() error {
	c.cancel()
	return c.UniversalClient.Close()
}

// A connector makes clients.
type connector struct {
	mode    Mode
	network string
	base    redis.UniversalOptions
	nodes   atomic.Pointer[[]string] // the URL's addresses, and a cluster's as last seen
	leader  atomic.Pointer[string]   // the sentinel that told of the last failover
	reserve reserve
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

	c := &connector{mode: o.Mode, network: network, base: base}
	c.nodes.Store(&base.Addrs)
	return c, nil
}

// connect returns a new client that knows where the masters are. Its connections draw on spare.
func (c *connector) connect(ctx context.Context, poolSize int, timeout time.Duration, spare *reserve) (*Client, error) {
	lifetime, cancel := context.WithCancel(context.Background())
	base := c.base
	base.PoolSize, base.DialTimeout, base.ReadTimeout, base.WriteTimeout = poolSize, timeout, timeout, timeout
	base.Dialer = dialer{base.TLSConfig, spare, lifetime}.dial
	client, err := c.newClient(ctx, &base)
	if err != nil {
		cancel()
		return nil, err
	}
	client.cancel = cancel
	return client, nil
}

func (c *connector) newClient(ctx context.Context, base *redis.UniversalOptions) (*Client, error) {
	switch c.mode {
	case Sentinel:
		// go-redis's failover client would wait for a hung sentinel, and would change masters
		// under commands in flight. The limiter follows failovers itself.
		sentinels := shuffled(c.base.Addrs)
		if leader := c.leader.Load(); leader != nil {
			sentinels = slices.Insert(sentinels, 0, *leader)
		}
		master, err := firstAnswer(ctx, sentinels, c.askSentinel)
		if err != nil {
			return nil, err
		}
		o := base.Simple()
		o.Addr = master
		return &Client{UniversalClient: redis.NewClient(o), Master: master}, nil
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
		return &Client{UniversalClient: cluster, Cluster: cluster}, nil
	default:
		o := base.Simple()
		o.Network = c.network
		return &Client{UniversalClient: redis.NewClient(o)}, nil
	}
}

// lookupOptions are for a client that asks one server where the masters are, until ctx ends.
func (c *connector) lookupOptions(ctx context.Context, address string) *redis.Options {
	o := c.base.Simple()
	o.Network, o.Addr, o.Dialer = c.network, address, dialer{o.TLSConfig, &c.reserve, ctx}.dial
	return o
}

// clusterSlots stands in for go-redis's own look-up, which asks one node at a time.
func (c *connector) clusterSlots(ctx context.Context) ([]redis.ClusterSlot, error) {
	slots, err := firstAnswer(ctx, shuffled(*c.nodes.Load()), c.askNode)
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
	client := redis.NewClient(c.lookupOptions(ctx, address))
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
