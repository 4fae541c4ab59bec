package redisconn

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Do runs a command, and discards the client if Redis did not answer or has become a replica.
func (c *Conn) Do(ctx context.Context, command func(*Client) error) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	err = command(client)
	if _, answered := errors.AsType[redis.Error](err); err != nil && (!answered || ContainsAny(err.Error(), "READONLY")) {
		c.Discard(client)
	}
	return err
}
