package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"sluice/internal/redisconn"
)

// addScript has the queue as its first key. Each further key marks an id as known,
// and has three arguments: when the event is due, the event, and the mark's seconds.
var addScript = redis.NewScript(`
for i = 2, #KEYS do
  if not redis.call('MGET', KEYS[i])[1] then
    redis.call('ZADD', KEYS[1], ARGV[3*i-5], ARGV[3*i-4])
    redis.call('SET', KEYS[i], '1', 'EX', ARGV[3*i-3])
  end
end
return 0`)

// takeScript's arguments are the time, the most events to take, and the lease's end.
var takeScript = redis.NewScript(`
local events = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])
for _, event in ipairs(events) do
  redis.call('ZADD', KEYS[1], ARGV[3], event)
end
return events`)

// A redisOutbox is a sorted set of events as JSON, scored by when they are due, and a
// key for each known id. They share a hash tag, so that a script can use both on a cluster.
type redisOutbox struct {
	conn  *redisconn.Conn
	queue string
}

// InRedis is the Outbox that all instances on a Redis share.
func InRedis(conn *redisconn.Conn) Outbox { return redisOutbox{conn, conn.Prefix() + "{events}"} }

func (o redisOutbox) Add(ctx context.Context, events []Event) error {
	keys, args := []string{o.queue}, []any{}
	for _, e := range events {
		keys, args = append(keys, o.queue+":"+e.ID), append(args, e.Created.UnixMilli(), e.encode(), max(1, int64(time.Until(e.Forget).Seconds())))
	}
	return o.do(ctx, func(c *redisconn.Client) error { return addScript.Run(ctx, c, keys, args...).Err() })
}

func (o redisOutbox) Take(ctx context.Context, now time.Time) (events []Event, _ error) {
	err := o.do(ctx, func(c *redisconn.Client) error {
		texts, err := takeScript.Run(ctx, c, []string{o.queue}, now.UnixMilli(), batchSize, now.Add(lease).UnixMilli()).StringSlice()
		for _, text := range texts {
			if e := (Event{stored: text}); json.Unmarshal([]byte(text), &e) == nil {
				events = append(events, e)
			}
		}
		return err
	})
	return events, err
}

func (o redisOutbox) Postpone(ctx context.Context, e Event, due time.Time) error {
	return o.do(ctx, func(c *redisconn.Client) error {
		return c.ZAddXX(ctx, o.queue, redis.Z{Score: float64(due.UnixMilli()), Member: e.stored}).Err()
	})
}

func (o redisOutbox) Remove(ctx context.Context, e Event) error {
	return o.do(ctx, func(c *redisconn.Client) error { return c.ZRem(ctx, o.queue, e.stored).Err() })
}

func (o redisOutbox) do(ctx context.Context, command func(*redisconn.Client) error) error {
	err := o.conn.Do(ctx, command)
	switch {
	case err == nil:
		return nil
	case redisconn.ContainsAny(err.Error(), "NOPERM", "can't run this command", "ACL failure"):
		return errors.New("the Redis user lacks a command: the webhook needs +zrangebyscore in its ACL")
	}
	return errors.New(redisconn.SafeText(err))
}
