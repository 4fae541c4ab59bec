package service

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/internal/customers"
	"sluice/internal/customers/keysfile"
	"sluice/internal/customers/redisstore"
	"sluice/internal/redisconn"
	"sluice/proxy/identity"
	"sluice/proxy/identity/token"
)

// liveCustomers are the customers of a serving process, in whichever store.
type liveCustomers interface {
	customers.Live
	// adopt takes what a config says of customers, if apply can put that config in force with the given store.
	adopt(c config.Customers, apply func(identity.KeyStore) error) error
	Close()
}

func openCustomers(cfg *config.Config, redis *redisconn.Conn, log *zap.Logger) liveCustomers {
	if cfg.CustomersInRedis {
		return redisCustomers{redisstore.Follow(redis, cfg.Plans, log)}
	}
	return fileCustomers{new(keysfile.Live)}
}

// applyProxy puts a config's proxy settings in force, with the live customers and token keys in its table.
func (s *service) applyProxy(cfg *config.Config) error {
	return s.customers.adopt(cfg.Customers, func(store identity.KeyStore) error {
		c := cfg.Proxy
		return s.tokens.Adopt(c.Table.Config().APIKeys.JWT, s.log, func(verifier *token.Verifier) error {
			c.Table = c.Table.WithKeys(store).WithTokens(verifier)
			return s.proxy.Apply(c)
		})
	})
}

// errOtherStore fails the whole reload, since its plans and routes may be meant for the other store's customers.
var errOtherStore = errors.New("api_keys.store cannot change while serving: restart Sluice")

type fileCustomers struct{ *keysfile.Live }

func (f fileCustomers) adopt(c config.Customers, apply func(identity.KeyStore) error) error {
	if c.CustomersInRedis {
		return errOtherStore
	}
	return f.Adopt(c.File(), c.Parsed(), apply)
}

func (fileCustomers) Close() {}

type redisCustomers struct{ *redisstore.Live }

// adopt refuses to take a plan from those who have it, as a reload does with a keys file.
func (r redisCustomers) adopt(c config.Customers, apply func(identity.KeyStore) error) error {
	if !c.CustomersInRedis {
		return errOtherStore
	}
	for _, holders := range []map[string]int{r.Index().CustomersByPlan(), r.Index().KeysByPlan()} {
		for plan := range holders {
			switch lost := r.Plans().Allow(plan) && !c.Plans.Allow(plan); {
			case lost && plan == "":
				return errors.New("plans: customers in Redis have no plan, and would need one: give each a plan with \"sluice customers set\" or \"import\", and then reload")
			case lost:
				return fmt.Errorf("plans: customers in Redis still have the plan %q: give them another, and then reload", plan)
			}
		}
	}
	if err := apply(r.Index()); err != nil {
		return err
	}
	r.SetPlans(c.Plans)
	return nil
}
