package config

import (
	"errors"
	"io/fs"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/internal/customers/keysfile"
	"sluice/limit"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

type customersGroup struct {
	APIKeys apiKeySettings `mapstructure:"api_keys" secret:"true"`
}

type apiKeySettings struct {
	At            value       `mapstructure:"@"`
	File          value       `mapstructure:"file" default:"keys.yaml"`
	Store         value       `mapstructure:"store" default:"file"`
	From          []value     `mapstructure:"from"`
	AnonymousPlan value       `mapstructure:"anonymous_plan"`
	UsagePath     value       `mapstructure:"usage_path"`
	JWT           jwtSettings `mapstructure:"jwt"`
}

// Customers says where the customers are kept, and what their records may name.
type Customers struct {
	KeysFile         string // "" without api_keys, and when the customers are in Redis
	CustomersInRedis bool   // the table then knows none until it is given a store
	Plans            customers.Plans

	keys *keysfile.Parsed // nil if no keys file was read
}

// File returns the keys file.
func (c Customers) File() keysfile.File { return keysfile.File{Path: c.KeysFile, Plans: c.Plans} }

// Parsed returns what the keys file held, or nil if none was read.
func (c Customers) Parsed() *keysfile.Parsed { return c.keys }

func (g customersGroup) read(r *yamldoc.Report, dir *folder, sizes sizer, earlier []*keysfile.Parsed, p *draft) Customers {
	s := g.APIKeys
	if !s.At.Given() {
		return Customers{}
	}
	p.APIKeys = s.read(r, sizes.plans)
	p.APIKeys.Resize, p.APIKeys.JWT = sizes.rules, s.JWT.read(r, dir, sizes.plans)
	c := Customers{Plans: customers.Plans{Names: sizes.plans.names, Incomplete: sizes.plans.incomplete, CheckSize: sizes.check}}
	if c.CustomersInRedis = s.inRedis(r); c.CustomersInRedis {
		return c
	}
	if c.KeysFile = dir.path(r, s.File); c.KeysFile != "" {
		c.keys = s.readFile(r, dir, c.File(), earlier)
	}
	if c.keys != nil && c.keys.Index != nil {
		p.APIKeys.Store = c.keys.Index
	}
	return c
}

func (s apiKeySettings) inRedis(r *yamldoc.Report) bool {
	return r.Choice(s.Store, "file", "redis") == 1
}

func (s apiKeySettings) readFile(r *yamldoc.Report, dir *folder, file keysfile.File, earlier []*keysfile.Parsed) *keysfile.Parsed {
	switch contents := dir.read(file.Path, keysfile.MaxFileSize); {
	case errors.Is(contents.Err, fs.ErrNotExist) && s.JWT.At.Given() && !s.File.Given() && len(earlier) == 0:
		// Tokens need no stored customers. A file that goes missing is still an error, or its suspensions would end.
	case errors.Is(contents.Err, fs.ErrNotExist):
		r.Errorf(s.File.Or(s.At), `%q does not exist: make it with "sluice keys add", or write keys: [] in it`, file.Path)
	case contents.Err != nil:
		r.Errorf(s.File.Or(s.At), "cannot read %q: %v", file.Path, contents.Err)
	default:
		return file.Parse(contents, earlier)
	}
	return nil
}

func (s apiKeySettings) read(r *yamldoc.Report, plans *definedPlans) policy.APIKeys {
	c := policy.APIKeys{AnonymousPlan: s.AnonymousPlan.Text, UsagePath: r.NonEmpty(s.UsagePath)}
	if _, err := route.ParseOwnPath(c.UsagePath); err != nil {
		r.Errorf(s.UsagePath, "%v", err)
	}
	if s.AnonymousPlan.Usable() {
		plans.find(r, s.AnonymousPlan)
	}
	for _, v := range s.From {
		place, err := identity.ParseKeyPlace(v.Text)
		if err != nil {
			r.Errorf(v, "%v", err)
		}
		c.From = append(c.From, place)
	}
	return c
}

// checkCustomers needs the routes and the store to have been read.
func checkCustomers(r *yamldoc.Report, s *settings, c *Config) {
	switch written := s.Customers.APIKeys; {
	case c.keys != nil:
		c.keys.Report(r, c.Plans)
	case c.CustomersInRedis && c.Redis == nil:
		r.Errorf(written.Store, "there is no Redis to keep the customers in: add redis: {url: ...}, or use store: file")
	case c.CustomersInRedis && written.File.Given():
		r.Warnf(written.File, `is not read with store: redis: bring its customers over with "sluice customers export" and "import", and remove it`)
	}
}

// LoadCustomers reads what the commands for keys and customers need from the config
// at path: where the customers are, and the plans and limits. Errors elsewhere, such
// as a variable that only the server has, do not stop it. Redis is nil for a keys file.
func LoadCustomers(path string) (_ Customers, redis *limit.RedisOptions, _ error) {
	r, dir := new(yamldoc.Report), newFolder(path, files.Set{})
	s, err := readSettings(r, dir, path, Overrides{})
	if err != nil {
		return Customers{}, nil, err
	}
	written := s.Customers.APIKeys
	if !written.At.Given() {
		r.Errorf(s.At, "there is no keys file: add api_keys: {file: keys.yaml}")
		return Customers{}, nil, r.Err()
	}
	before := r.ErrorCount()
	if keysPath := dir.path(r, written.File); written.inRedis(r) {
		redis = s.Store.read(r, dir).Redis
	} else {
		dir.given[keysPath] = files.Snapshot{Data: []byte("keys: []")} // the command reads it, under its lock
	}
	readable := r.ErrorCount() == before && !written.At.Invalid && !written.Store.Invalid
	var c Config
	if err := c.read(r, dir, s, nil); !readable || c.Plans.Incomplete || c.KeysFile == "" && (redis == nil || s.Store.Redis.URL.Invalid) {
		return Customers{}, nil, err
	}
	return c.Customers, redis, nil
}
