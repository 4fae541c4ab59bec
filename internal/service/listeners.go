package service

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"sluice/internal/admin"
	"sluice/internal/config"
	"sluice/internal/metrics"
	"sluice/proxy/server"
)

func (s *service) listen(cfg *config.Config) (err error) {
	if err = s.listenForClients(cfg); err != nil {
		return err
	}
	if cfg.Admin.Listen == "" {
		return nil
	}
	s.admin, err = admin.Listen(admin.Options{
		Listen: cfg.Admin.Listen, Token: cfg.Admin.Token, Version: s.version,
		Monitor: s.monitor, Proxy: s.proxy, Limiter: s.limiter, Customers: s.customers, Blocks: s.blocks, Bans: s.bans, Log: s.log,
		Collectors: []prometheus.Collector{metrics.Log(s.logQueue), metrics.Blocks(s.blocks), metrics.Tokens(&s.tokens), metrics.Webhook(s.events.sender.Load), metrics.Listeners(s.server)},
	})
	if err != nil {
		return errors.Join(err, errors.New("choose another address with admin.listen in the config"))
	}
	return nil
}

// listenForClients binds the proxy's address, and the one that redirects to it.
func (s *service) listenForClients(cfg *config.Config) (err error) {
	s.server, err = server.Listen(cfg.Server, s.proxy, s.log)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, server.ErrRedirectFrom):
		return errors.Join(err, errors.New("choose another address with tls.redirect_from in the config"))
	}
	return errors.Join(err, errors.New("choose another address with --listen, or with listen in the config"))
}

// serve starts taking requests. The channel tells of a listener that has failed.
func (s *service) serve() <-chan error {
	failed := make(chan error, 2)
	go func() { failed <- s.server.Serve() }()
	if s.admin != nil {
		go func() { failed <- s.admin.Serve() }()
	}
	s.stopHealth = answerHealthChecks(s.log)
	return failed
}
