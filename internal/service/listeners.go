package service

import (
	"errors"
	"os"
	"time"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/proxy/server"
)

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

// delayShutdown goes on serving for shutdown_delay, while a load balancer learns from
// /readyz that it should stop sending. A signal on stopNow ends that and the draining too.
func (s *service) delayShutdown(stopNow <-chan os.Signal) {
	if s.shutdownDelay == 0 {
		return
	}
	s.log.Info("not ready, but still serving", zap.Duration("shutdown_delay", s.shutdownDelay))
	select {
	case <-time.After(s.shutdownDelay):
	case <-stopNow:
		s.shutdownTimeout = 0
	}
}
