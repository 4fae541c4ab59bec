package service

import (
	"errors"

	"go.uber.org/zap"

	"sluice/internal/config"
	"sluice/limit"
)

// Failed reports why files are not in force.
func (s *service) Failed(err error) {
	s.monitor.Reloaded(err, nil)
	s.log.Error("reload failed; the running config stays in force", zap.Error(err))
}

// Apply puts cfg in force, or changes nothing.
func (s *service) Apply(cfg *config.Config, changed []string) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	if s.stopping.Load() {
		return errors.New("the shutdown has begun")
	}
	s.sharePasses(cfg) // before the first challenge is sent

	if err := s.applyProxy(cfg); err != nil { // the one step that can fail, so it goes first
		return err
	}
	needsRestart := append(s.server.Update(cfg.Server), s.started.changedIn(fixedSettingsOf(cfg))...)
	// The lack of a token was meant for the listener in cfg, if any. It must not
	// open another that stays until the restart.
	if s.admin != nil && (cfg.Admin.Token != "" || cfg.Admin.Listen == s.started.adminListen) {
		s.admin.SetToken(cfg.Admin.Token)
	}
	s.setProcess(cfg)
	s.applyWebhook(cfg)
	s.monitor.Reloaded(nil, needsRestart)

	// A reload that changes the level is logged at the more verbose of the two.
	s.level.SetLevel(min(s.level.Level(), cfg.Log.Level))
	logWarnings(s.log, cfg)
	if len(needsRestart) > 0 {
		s.log.Warn("some settings wait for a restart; the rest applies", zap.Strings("settings", needsRestart))
	}
	table, keys := s.proxy.Table().Config(), 0
	for _, n := range table.APIKeys.Store.KeysByPlan() {
		keys += n
	}
	s.log.Info("config reloaded", zap.Strings("changed", changed),
		zap.Int("routes", len(table.Routes)), zap.Int("limits", len(table.Rules)), zap.Int("keys", keys))
	s.level.SetLevel(cfg.Log.Level)
	return nil
}

// fixedSettings are those that only a restart changes, apart from the server's own.
type fixedSettings struct {
	redis                  limit.RedisOptions // zero for the embedded store
	redisRoots             string
	stateFile, adminListen string
	logFormat              config.LogFormat
}

func fixedSettingsOf(cfg *config.Config) fixedSettings {
	f := fixedSettings{redisRoots: cfg.RedisRoots, stateFile: cfg.StateFile, adminListen: cfg.Admin.Listen, logFormat: cfg.Log.Format}
	if cfg.Redis != nil {
		f.redis = *cfg.Redis
	}
	return f
}

// changedIn returns the config keys of the settings that differ in next.
func (f fixedSettings) changedIn(next fixedSettings) (keys []string) {
	if f.redis != next.redis || f.redisRoots != next.redisRoots {
		keys = append(keys, "redis")
	}
	if f.stateFile != next.stateFile {
		keys = append(keys, "state_file")
	}
	if f.adminListen != next.adminListen {
		keys = append(keys, "admin.listen")
	}
	if f.logFormat != next.logFormat {
		keys = append(keys, "log.format")
	}
	return keys
}
