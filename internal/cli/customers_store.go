package cli

import (
	"context"
	"errors"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"sluice/internal/config"
	"sluice/internal/customers"
	"sluice/internal/customers/redisstore"
	"sluice/internal/redisconn"
	"sluice/limit"
	"sluice/proxy/request"
)

// withCustomers opens the store that the config names, and hands it to do. No server needs to run.
func (o *options) withCustomers(do func(customers.Store, customers.Plans) error) error {
	c, redis, err := config.LoadCustomers(o.configPath)
	switch {
	case err != nil:
		return err
	case !c.CustomersInRedis:
		return do(c.File(), c.Plans)
	}
	return withRedisCustomers(redis, func(store customers.Store) error { return do(store, c.Plans) })
}

func withRedisCustomers(redis *limit.RedisOptions, do func(customers.Store) error) error {
	conn, err := redisconn.Open(redis.ConnOptions())
	if err != nil {
		return err
	}
	defer conn.Close()
	goredis.SetLogger(&logging.VoidLogger{}) // the command reports each failure itself
	return do(redisstore.Store{Conn: conn})
}

// addRedisCustomers gives a config's table the customers in Redis, if that is where they are.
func addRedisCustomers(ctx context.Context, cfg *config.Config) error {
	if !cfg.CustomersInRedis {
		return nil
	}
	return withRedisCustomers(cfg.Redis, func(store customers.Store) error {
		index, err := store.Load(ctx)
		if err == nil {
			cfg.Proxy.Table = cfg.Proxy.Table.WithKeys(index)
		}
		return err
	})
}

// loadWithCustomers is load for a command that matches one request. It asks Redis,
// or an identity provider, only if that carries a key or token.
func (o *options) loadWithCustomers(ctx context.Context, r *request.Request) (*config.Config, error) {
	cfg, err := o.load()
	if err == nil && cfg.Proxy.Table.Config().APIKeys.From.Carried(r) {
		err = errors.Join(addRedisCustomers(ctx, cfg), addProviderKeys(ctx, cfg, r))
	}
	return cfg, err
}

// loadForReplay does without customers that it cannot read, since a replay is often run far from the server.
func (o *options) loadForReplay(cmd *cobra.Command) (*config.Config, error) {
	cfg, err := o.load()
	if err != nil {
		return nil, err
	}
	if err := addRedisCustomers(cmd.Context(), cfg); err != nil {
		cmd.PrintErrf("warning: no key counts as valid in this replay: %v\n", err)
	}
	return cfg, nil
}
