package backend

import (
	"fmt"
	"maps"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"sluice/proxy/backend/spool"
	"sluice/proxy/wire"
)

// Set owns the pools. A pool lives as long as its name or one of its URLs stays in
// the config, and keeps its queue, connections and health through reloads.
type Set struct {
	log  *zap.Logger
	dial dialFunc
	shared

	mu      sync.Mutex
	pools   map[string]*Pool
	ordered []*Pool // as in the config
	demo    *demo   // started on first use
}

// shared is what the pools of a Set have in common.
type shared struct {
	delayed atomic.Int64 // the requests that are waiting out a Delay
	bodies  *spool.Store
}

// NewSet returns an empty set.
func NewSet(log *zap.Logger) *Set {
	// A backend that breaks off every response must not flood the log, and nor must a full disk.
	s := &Set{log: sampled(log, time.Second, 50), dial: wire.Dial}
	diskLog := sampled(log, time.Minute, 1)
	s.bodies = spool.NewStore(spool.DefaultBounds, func(err error) {
		diskLog.Warn("cannot buffer a body in a temporary file, so large bodies are streamed", zap.Error(err))
	})
	return s
}

// sampled lets through so many lines of each kind in a period.
func sampled(log *zap.Logger, period time.Duration, lines int) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, period, lines, 0)
	}))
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
	pools, dropped := matchPools(s.ordered, prepared)
	byName := make(map[string]*Pool, len(pools))
	for i, next := range prepared {
		if pools[i] == nil {
			pools[i] = newPool(s.log, &s.shared)
		}
		pools[i].apply(next)
		byName[next.Name] = pools[i]
	}
	for _, pool := range dropped {
		pool.close()
	}
	s.pools, s.ordered = byName, pools
	return maps.Clone(byName), nil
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

// Buffered returns the room that the bodies of all pools take.
func (s *Set) Buffered() spool.Size { return s.bodies.Used() }

// Stats describes the pools, in the config's order.
func (s *Set) Stats() []Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := make([]Stats, len(s.pools))
	for i, pool := range s.ordered {
		stats[i] = pool.stats()
	}
	return stats
}

// Close ends health checks, idle connections and the demo backend.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pool := range s.pools {
		pool.close()
	}
	s.pools, s.ordered = nil, nil
	if s.demo != nil {
		_ = s.demo.server.Close()
		s.demo = nil
	}
}
