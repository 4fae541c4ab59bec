// Package config turns the config file, and the keys and certificates that it
// names, into the typed values that the other packages take.
//
// A load has three steps. Package yamldoc checks the file's shape, and keeps each
// scalar's exact text and line. Viper lays the environment and the flags over
// that. Then each section's reader, which shares a file with its settings and
// their defaults, parses the text. Each step records errors and goes on, so one
// run reports them all.
package config

import (
	"strconv"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers/keysfile"
	"sluice/internal/webhook"
	"sluice/proxy"
	"sluice/proxy/policy"
)

// Config is a valid configuration, ready to serve.
type Config struct {
	Listener
	Store
	Customers
	Process
	Proxy    proxy.Config
	Webhook  *webhook.Endpoint // nil if there is none
	Warnings []string          // about settings that work, but probably not as meant

	path      string // "" for a Quick config
	overrides Overrides
	files     files.Set
	ipFiles   ipFiles
}

// A draft is what the sections' readers have made of the proxy's settings so far.
type draft struct {
	policy.Config
	Proxy proxy.Config // without its Table
}

// Overrides are the flags that win over the file and over SLUICE_LISTEN and
// SLUICE_REDIS_URL. An empty one overrides nothing.
type Overrides struct{ Listen, RedisURL string }

// Load reads the config file at path and the files that it names. The error
// lists every problem in them, one a line. It is fs.ErrNotExist only when path
// itself is missing.
func Load(path string, o Overrides) (*Config, error) {
	c := &Config{path: path, overrides: o}
	if err := c.load(nil, nil); err != nil {
		return nil, err
	}
	return c, nil
}

// Flags describe one backend, with a limit for each address, a cap, or both. A zero one is not given.
type Flags struct {
	Backend, Rate      string
	Burst, MaxInFlight int64
}

// Quick is the config that the flags describe, with no file.
func Quick(f Flags, o Overrides) (*Config, error) {
	to := flag("--backend", f.Backend)
	site := yamldoc.Tree{yamldoc.AtKey: to, "name": flag("name", "site"), "backend": to}
	file := yamldoc.Tree{"routes": []any{site}}
	if f.Rate != "" {
		name := flag("name", "per-ip")
		rule := yamldoc.Tree{yamldoc.AtKey: name, "name": name, "rate": flag("--rate", f.Rate)}
		if f.Burst != 0 {
			rule["burst"] = flag("--burst", strconv.FormatInt(f.Burst, 10))
		}
		file["limits"], site["limits"] = []any{rule}, []any{name}
	}
	s, err := applyOverrides(file, o)
	if err != nil {
		return nil, err
	}
	c := &Config{overrides: o}
	if err := c.read(new(yamldoc.Report), newFolder("", nil), s, nil); err != nil {
		return nil, err
	}
	c.Proxy.Backends[0].MaxInFlight = int(f.MaxInFlight)
	return c, nil
}

// load fills in c from its path and overrides. It prefers the given files to
// the disk. Even after an error, c holds the files and keys that were read.
func (c *Config) load(given files.Set, earlierKeys []*keysfile.Parsed) error {
	r, dir := new(yamldoc.Report), newFolder(c.path, given)
	c.files = dir.files
	s, err := readSettings(r, dir, c.path, c.overrides)
	if err != nil {
		return err
	}
	return c.read(r, dir, s, earlierKeys)
}

// read runs each section's reader, and then the checks that span sections.
func (c *Config) read(r *yamldoc.Report, dir *folder, s *settings, earlierKeys []*keysfile.Parsed) (err error) {
	var p draft
	conditions := &conditionReader{report: r, dir: dir, earlier: c.ipFiles, parsed: ipFiles{}}
	c.ipFiles = conditions.parsed
	s.Clients.read(r, conditions, &p)
	limits := s.Limits.read(r, conditions, r.Bool(s.Shadow), &p)
	plans := s.Plans.read(r, limits, &p)
	c.Customers = s.Customers.read(r, dir, sizer{limits, plans, &p}, earlierKeys, &p)
	backends := s.Backends.read(r, dir, &p)
	s.Routes.List = s.Routes.read(r, s, limits, backends, &p)
	setCheckHosts(&p)
	c.Listener = s.Listener.read(r, dir, s.Clients.Section, p.Config)
	c.Store = s.Store.read(r, dir)
	c.Process = s.Process.read(r, &p)
	c.Webhook = s.Webhook.read(r, limits)

	checkCustomers(r, s, c)
	checkRouteLimits(r, s, plans, p)
	checkKeysInUse(r, s, limits, p.Routes)
	checkMetering(r, limits, p)
	checkAddresses(r, s, c, p)
	limits.warnUnused(r, "list it in the limits of a route or plan")
	backends.warnUnused(r, "make it a route's backend")
	if err := r.Err(); err != nil {
		return err
	}
	if p.Proxy.Table, err = policy.NewTable(p.Config); err != nil {
		r.Errorf(s.At, "%v", err)
		return r.Err()
	}
	if c.files.HasPipe() {
		r.Warnf(s.At, "a pipe can be read only once, so nothing reloads: use files to change settings or keys while serving")
	}
	c.Proxy, c.Warnings = p.Proxy, r.Warnings()
	return nil
}
