package config

import (
	"fmt"
	"path/filepath"

	"sluice/proxy"
	"sluice/proxy/backend"
)

// A builder makes one Config.
type builder struct {
	report
	config    Config
	given     sources  // files to take as they are here, whatever the disk holds
	knownKeys []keySet // from earlier loads
	limits    register[*definedLimit]
	plans     register[*definedPlan]
	backends  register[*backend.Config]
}

func newBuilder(path string, o Overrides) *builder {
	b := &builder{config: Config{path: path, overrides: o, sources: sources{}}}
	b.limits.kind, b.plans.kind, b.backends.kind = "limit", "plan", "backend"
	return b
}

func (b *builder) load() (*Config, error) {
	file, err := b.readConfig()
	if err != nil {
		return nil, err
	}
	return b.build(file)
}

// read returns a file's contents, and records them in the config.
func (b *builder) read(path string, limit int64) ([]byte, error) {
	file, ok := b.given[path]
	if !ok { // a file that is named twice is read once, so that its uses agree
		file, ok = b.config.sources[path]
	}
	if !ok {
		file = readSource(path, limit)
	}
	b.config.sources[path] = file
	return file.data, file.err
}

// readConfig fails only when there is nothing to go on with.
func (b *builder) readConfig() (tree, error) {
	path := b.config.path
	data, err := b.read(path, maxConfigSize)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the config: %w", path, err)
	}
	file := walk[settings](&b.report, b.parseYAML(path, decodeText(data)), false, `routes: [{backend: "http://127.0.0.1:3000"}]`)
	if file == nil {
		return nil, b.err()
	}
	return file, nil
}

// readSettings is for commands that need only a part of the config.
func (b *builder) readSettings() (*settings, error) {
	file, err := b.readConfig()
	if err != nil {
		return nil, err
	}
	return layer(file, b.config.overrides)
}

func (b *builder) build(file tree) (*Config, error) {
	c := &b.config
	s, err := layer(file, c.overrides)
	if err != nil {
		return nil, err
	}
	var p proxy.Config
	p.Clients = b.clients(s.Clients)
	p.Rules = b.defineLimits(s.Limits, b.boolean(s.Shadow))
	p.Plans = b.definePlans(s.Plans)
	p.APIKeys = b.apiKeys(s.APIKeys)
	p.Backends = b.defineBackends(s.Backends)
	p.Routes, p.Backends = b.routes(s, p.Backends)
	p.RateLimitHeaders = b.boolean(s.RateLimitHeaders)
	p.Access = proxy.Access(b.choice(s.Log.Access, "refused", "all", "off"))

	c.Server = b.server(s, p.Clients)
	c.Redis = b.redis(s.Redis)
	c.StateFile = b.fileName(s.StateFile)
	c.Admin = b.admin(s.Admin)
	c.Log = b.log(s.Log)
	c.ShutdownTimeout = b.duration(s.ShutdownTimeout, 0, 0)
	b.crossCheck(s, p)
	if err := b.err(); err != nil {
		return nil, err
	}
	if c.Table, err = proxy.NewTable(p); err != nil {
		b.fault(s.At, "%v", err)
		return nil, b.err()
	}
	if c.sources.piped() {
		b.warn(s.At, "a pipe can be read only once, so nothing reloads: use files to change settings or keys while serving")
	}
	c.Warnings = b.warnings.lines()
	built := *c // which leaves the builder to the garbage collector
	return &built, nil
}

// fileName resolves a file's name against the config's folder.
func (b *builder) fileName(v value) string {
	if b.filled(v) == "" || !v.usable() {
		return ""
	}
	if filepath.IsAbs(v.text) {
		return v.text
	}
	return filepath.Join(filepath.Dir(b.config.path), v.text)
}
