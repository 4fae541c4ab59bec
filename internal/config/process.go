package config

import (
	"net"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"sluice/internal/config/yamldoc"
	"sluice/internal/hosts"
	"sluice/proxy"
)

type processGroup struct {
	Admin            adminSettings `mapstructure:"admin" secret:"true"`
	Log              logSettings   `mapstructure:"log"`
	RateLimitHeaders value         `mapstructure:"rate_limit_headers" default:"true"`
	ShutdownTimeout  value         `mapstructure:"shutdown_timeout" default:"25s"`
}

type adminSettings struct {
	At     value `mapstructure:"@"`
	Listen value `mapstructure:"listen" default:"127.0.0.1:9090"`
	Token  value `mapstructure:"token"`
}

type logSettings struct {
	At     value `mapstructure:"@"`
	Level  value `mapstructure:"level" default:"info"`
	Format value `mapstructure:"format" default:"auto"`
	Access value `mapstructure:"access" default:"refused"`
}

// Process holds the settings of the admin listener, the log and the shutdown.
type Process struct {
	Admin           Admin
	Log             Log
	ShutdownTimeout time.Duration
}

// Admin describes the admin listener, which is off when Listen is empty.
type Admin struct{ Listen, Token string }

// Log says how to write the log.
type Log struct {
	Level  zapcore.Level
	Format LogFormat
}

// LogFormat is how log lines are encoded.
type LogFormat uint8

// The values of log.format.
const (
	LogAuto LogFormat = iota // LogConsole on a terminal, and LogJSON elsewhere
	LogJSON
	LogConsole
)

func (s processGroup) read(r *yamldoc.Report, p *draft) Process {
	p.Proxy.RateLimitHeaders = r.Bool(s.RateLimitHeaders)
	p.Proxy.Access = proxy.Access(r.Choice(s.Log.Access, "refused", "all", "off"))
	return Process{Admin: s.Admin.read(r), Log: s.Log.read(r), ShutdownTimeout: r.Duration(s.ShutdownTimeout, 0, 0)}
}

func (s adminSettings) read(r *yamldoc.Report) Admin {
	if !s.At.Given() {
		return Admin{}
	}
	s.Token.Text = strings.TrimSpace(s.Token.Text)
	a := Admin{Listen: readAddress(r, s.Listen), Token: r.NonEmpty(s.Token)}
	if host, _, err := net.SplitHostPort(a.Listen); err == nil && a.Token == "" && !hosts.IsLoopback(host) {
		r.Warnf(s.Listen, "%q is not loopback, so it serves only health checks and metrics: set token for the dashboard and the API", a.Listen)
	}
	return a
}

func (s logSettings) read(r *yamldoc.Report) Log {
	return Log{
		Level:  yamldoc.Enum(r, s.Level, zapcore.DebugLevel, zapcore.InfoLevel, zapcore.WarnLevel, zapcore.ErrorLevel),
		Format: LogFormat(r.Choice(s.Format, "auto", "json", "console")),
	}
}

// LoadAdmin reads just the admin section of the config at path: it opens no
// other file, and errors in other sections do not stop it. With an error,
// Listen is still set if only the token is wrong.
func LoadAdmin(path string) (Admin, error) {
	r := new(yamldoc.Report)
	s, err := readSettings(r, newFolder(path, nil), path, Overrides{})
	if err != nil {
		return Admin{}, err
	}
	before := r.ErrorCount()
	written := s.Process.Admin
	a := written.read(r)
	switch {
	case written.At.Invalid:
		return Admin{}, r.Err()
	case written.Listen.Invalid || written.Token.Invalid || r.ErrorCount() > before:
		return Admin{Listen: a.Listen}, r.Err()
	}
	return a, nil
}
