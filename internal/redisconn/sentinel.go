package redisconn

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// The sentinels' channels that tell of a failover.
const (
	channelStarting = "+try-failover"  // master NAME HOST PORT
	channelSwitched = "+switch-master" // NAME OLD-HOST OLD-PORT NEW-HOST NEW-PORT
)

// A Failover is a sentinel's notice that the master is being replaced.
type Failover struct {
	Sentinel  string
	OldMaster string
	// Done says that the replica has been promoted. Otherwise the sentinel is about to
	// choose one, and the old master will go on taking writes that are then lost.
	Done bool
}

// WatchFailovers passes on the notices of every sentinel in the URL, until ctx ends.
// Only the sentinel that leads a failover announces it, so one would not be enough.
// denied gets the error of a sentinel that refuses a subscription.
func (c *Conn) WatchFailovers(ctx context.Context, notices chan<- Failover, denied func(error)) {
	var watchers sync.WaitGroup
	for _, address := range c.connector.base.Addrs {
		// One subscription for each channel, as an ACL may allow only one of them.
		for _, channel := range []string{channelStarting, channelSwitched} {
			watchers.Go(func() {
				if err := c.connector.watchSentinel(ctx, address, channel, notices); err != nil {
					denied(err)
				}
			})
		}
	}
	watchers.Wait()
}

// watchSentinel returns when ctx ends, or with the error of a refused subscription. go-redis
// subscribes again whenever it connects, so a sentinel that is down is no error.
func (c *connector) watchSentinel(ctx context.Context, address, channel string, notices chan<- Failover) error {
	subscription := c.sentinelAt(ctx, address).Subscribe(ctx, channel)
	defer subscription.Close()
	for ctx.Err() == nil {
		message, err := subscription.ReceiveMessage(ctx)
		if redis.HasErrorPrefix(err, "NOPERM") {
			return err
		}
		if err != nil {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		} else if notice, ok := c.readNotice(address, message); ok {
			select {
			case notices <- notice:
			case <-ctx.Done():
			}
		}
	}
	return nil
}

func (c *connector) readNotice(sentinel string, message *redis.Message) (notice Failover, ok bool) {
	words, done := strings.Fields(message.Payload), message.Channel == channelSwitched
	if !done && len(words) > 0 {
		words = words[1:]
	}
	if len(words) < 3 || words[0] != c.base.MasterName {
		return notice, false
	}
	return Failover{sentinel, net.JoinHostPort(words[1], words[2]), done}, true
}

// AwaitPromotion returns true once the failover's sentinel names another master, or false
// when ctx ends. New clients then ask that sentinel first, since the others learn later.
func (c *Conn) AwaitPromotion(ctx context.Context, f Failover) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for sentinel := c.connector.sentinelAt(ctx, f.Sentinel); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if master, err := c.connector.masterOf(ctx, sentinel); err == nil && master != f.OldMaster {
			c.connector.leader.Store(&f.Sentinel)
			return true
		}
	}
	return false
}

// sentinelAt returns a client that lasts until ctx ends.
func (c *connector) sentinelAt(ctx context.Context, address string) *redis.SentinelClient {
	o := c.lookupOptions(ctx, address)
	o.Username, o.Password, o.DB = c.base.SentinelUsername, c.base.SentinelPassword, 0
	sentinel := redis.NewSentinelClient(o)
	context.AfterFunc(ctx, func() { _ = sentinel.Close() })
	return sentinel
}

// askSentinel returns the master's address.
func (c *connector) askSentinel(ctx context.Context, address string) (string, error) {
	return c.masterOf(ctx, c.sentinelAt(ctx, address))
}

func (c *connector) masterOf(ctx context.Context, sentinel *redis.SentinelClient) (string, error) {
	master, err := sentinel.GetMasterAddrByName(ctx, c.base.MasterName).Result()
	if errors.Is(err, redis.Nil) || err == nil && len(master) != 2 {
		err = errors.New("the sentinel knows no master by the master_name in redis.url")
	}
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(master[0], master[1]), nil
}
