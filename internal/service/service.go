package service

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"sluice/internal/admin"
	"sluice/internal/bans"
	"sluice/internal/blocks"
	"sluice/internal/config"
	"sluice/internal/logging"
	"sluice/internal/metrics"
	"sluice/internal/redisconn"
	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/identity/token"
	"sluice/proxy/server"
)

// service is the parts of a serving process, from start to shutdown.
type service struct {
	version  string
	log      *zap.Logger
	logQueue *logging.Queue
	level    zap.AtomicLevel
	redis    *redisconn.Conn // nil for the embedded store
	limiter  *limit.Limiter
	proxy    *proxy.Proxy
	server   *server.Server
	monitor  *metrics.Monitor
	admin    *admin.Server // nil when off
	blocks   *blocks.List
	bans     *bans.Tracker

	running       context.Context // ends at close
	stopRunning   context.CancelFunc
	sharingPasses bool

	customers liveCustomers
	tokens    token.Live
	events    events

	started    fixedSettings
	inForce    atomic.Pointer[config.Config]
	applying   sync.Mutex // keeps a reload and close apart
	stopping   atomic.Bool
	stopHealth func()
}

// openService opens the store and binds every address, and takes no request yet.
func openService(cfg *config.Config, log logging.Log, level zap.AtomicLevel, version string) (*service, error) {
	s := &service{
		version: version, log: log.Logger, logQueue: log.Queue, level: level, monitor: metrics.NewMonitor(),
		started: fixedSettingsOf(cfg),
	}
	s.setProcess(cfg)
	if err := s.openStore(cfg); err != nil {
		return nil, err
	}
	s.running, s.stopRunning = context.WithCancel(context.Background())
	s.bans = bans.Track(s.running, s.limiter, s.log)
	s.proxy = proxy.New(s.limiter, s.log, observers{s.monitor, s.bans, &s.events})
	s.customers = openCustomers(cfg, s.redis, s.log)
	err := s.applyProxy(cfg)
	if err == nil {
		s.loadState(cfg)
		s.applyWebhook(cfg)
		err = s.listen(cfg)
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	logWarnings(s.log, cfg)
	return s, nil
}

// observers tells each of them about every request.
type observers []proxy.Observer

func (all observers) Observe(e *proxy.Event) {
	for _, observer := range all {
		observer.Observe(e)
	}
}

// setProcess puts in force the settings that belong to no part.
func (s *service) setProcess(cfg *config.Config) {
	s.inForce.Store(cfg)
	s.logQueue.AllowWaiting(cfg.Proxy.Access == proxy.AccessAll)
}

func (s *service) openStore(cfg *config.Config) (err error) {
	if cfg.Redis != nil {
		if s.redis, err = redisconn.Open(cfg.Redis.ConnOptions()); err != nil {
			return err
		}
	}
	s.limiter, err = limit.Open(limit.Options{Redis: cfg.Redis, Conn: s.redis, StateFile: cfg.StateFile, Log: s.log})
	return err
}

// close saves the quota counts, and fails if it cannot.
func (s *service) close() error {
	s.applying.Lock()
	defer s.applying.Unlock()
	s.stopRunning()
	s.events.wait()
	s.proxy.Close()
	s.customers.Close()
	s.tokens.Close()
	if s.redis != nil {
		defer s.redis.Close()
	}
	return s.limiter.Close()
}

func logWarnings(log *zap.Logger, cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		log.Warn("config warning", zap.String("warning", warning))
	}
}
