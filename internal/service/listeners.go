package service

import (
	"errors"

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
