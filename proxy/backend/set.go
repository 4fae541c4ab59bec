package backend

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Set owns the pools. A pool lives as long as its name stays in the config,
// and keeps its queue, connections and health through reloads.
type Set struct {
	log     *zap.Logger
	dial    dialFunc
	delayed atomic.Int64 // the requests that are waiting out a Delay

	mu    sync.Mutex
	pools map[string]*Pool
	names []string // in the config's order
	demo  *demo    // started on first use
}

// NewSet returns an empty set.
func NewSet(log *zap.Logger) *Set {
	// A backend that breaks off every response must not flood the log.
	sampled := zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, 50, 0)
	})
	return &Set{log: log.WithOptions(sampled), dial: new(net.Dialer).DialContext}
}

// Apply makes the set match configs and returns its pools by name. After an
// error nothing has changed. A dropped pool still serves those who hold it.
func (s *Set) Apply(configs []Config) (map[string]*Pool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	prepared := make([]*settings, len(configs))
	for i, cfg := range configs {
		var err error
		if prepared[i], err = s.prepare(cfg); err != nil {
			return nil, fmt.Errorf("backend %q: %w", cfg.Name, err)
		}
	}
	pools := make(map[string]*Pool, len(configs))
	s.names = nil
	for _, next := range prepared {
		pool := s.pools[next.Name]
		if pool == nil {
			pool = newPool(s.log.With(zap.String("backend", next.Name)), &s.delayed)
		}
		delete(s.pools, next.Name)
		pool.apply(next)
		pools[next.Name] = pool
		s.names = append(s.names, next.Name)
	}
	s.replace(pools)
	return maps.Clone(pools), nil
}

func (s *Set) prepare(cfg Config) (*settings, error) {
	if cfg.Demo {
		if s.demo == nil {
			started, err := startDemo()
			if err != nil {
				return nil, err
			}
			s.demo = started
		}
		cfg.URLs = []*url.URL{s.demo.url}
	}
	return newSettings(cfg, s.dial)
}

func (s *Set) replace(pools map[string]*Pool) {
	for _, dropped := range s.pools {
		dropped.close()
	}
	s.pools = pools
}

// Stats describes the pools, in the config's order.
func (s *Set) Stats() []Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := make([]Stats, len(s.names))
	for i, name := range s.names {
		stats[i] = s.pools[name].stats()
	}
	return stats
}

// Close ends health checks, idle connections and the demo backend.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(nil)
	s.names = nil
	if s.demo != nil {
		_ = s.demo.server.Close()
		s.demo = nil
	}
}
