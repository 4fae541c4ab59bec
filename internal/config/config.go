// Package config turns the config file, and the keys and certificates that it
// names, into the typed values that the other packages take, and follows those
// files as they change.
//
// A load has three steps. A walk over the YAML checks its shape and keeps each
// scalar's exact text and line. A fresh viper lays that between the defaults
// and the overrides. A builder parses the result and checks its parts against
// each other. Each step records faults and goes on, so one run reports them all.
package config

import (
	"strconv"
	"time"

	"go.uber.org/zap/zapcore"

	"sluice/limit"
	"sluice/proxy"
	"sluice/proxy/server"
)

// Config is a valid configuration, ready to serve.
type Config struct {
	Server          server.Config
	Redis           *limit.RedisOptions // nil for the embedded store
	RedisRoots      string              // the contents of Redis.CAFile
	StateFile       string
	Table           *proxy.Table
	Admin           Admin
	Log             Log
	ShutdownTimeout time.Duration
	KeysFile        string   // "" without api_keys
	Warnings        []string // about settings that work, but probably not as meant

	path      string // "" for a Quick config
	overrides Overrides
	sources   sources
	keys      keySet
	keyPair   []string // the files of Server.Certificate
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

// Overrides are the flags that win over the file and over SLUICE_LISTEN and
// SLUICE_REDIS_URL. An empty one overrides nothing.
type Overrides struct{ Listen, RedisURL string }

// Load reads the config file at path and the files that it names. The error
// lists every fault, one a line. It is fs.ErrNotExist only when path itself is
// missing.
func Load(path string, o Overrides) (*Config, error) {
	return newBuilder(path, o).load()
}

// LoadAdmin reads just the admin section of the config at path: it opens no
// other file, and faults in other sections do not stop it. With an error,
// Listen is still set if only the token is at fault.
func LoadAdmin(path string) (Admin, error) {
	b := newBuilder(path, Overrides{})
	s, err := b.readSettings()
	if err != nil {
		return Admin{}, err
	}
	before := b.faults.count
	a := b.admin(s.Admin)
	switch {
	case s.Admin.At.spoiled:
		return Admin{}, b.err()
	case s.Admin.Listen.spoiled || s.Admin.Token.spoiled || b.faults.count > before:
		return Admin{Listen: a.Listen}, b.err()
	}
	return a, nil
}

// Quick is the config of one backend behind one limit for each address, with no
// file. A burst of 0 is the default one.
func Quick(backendURL, rate string, burst int64, o Overrides) (*Config, error) {
	name := value{key: "name", text: "per-ip"}
	rule := tree{atKey: name, "name": name, "rate": flag("--rate", rate)}
	if burst != 0 {
		rule["burst"] = flag("--burst", strconv.FormatInt(burst, 10))
	}
	to := flag("--backend", backendURL)
	route := tree{atKey: to, "name": value{key: "name", text: "site"}, "backend": to, "limits": []any{name}}
	return newBuilder("", o).build(tree{"limits": []any{rule}, "routes": []any{route}})
}
