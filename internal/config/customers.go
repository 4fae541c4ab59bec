package config

import (
	"errors"
	"io/fs"

	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/proxy/identity"
	"sluice/proxy/policy"
	"sluice/proxy/route"
)

type customersGroup struct {
	APIKeys apiKeySettings `mapstructure:"api_keys" secret:"true"`
}

type apiKeySettings struct {
	At            value   `mapstructure:"@"`
	File          value   `mapstructure:"file" default:"keys.yaml"`
	From          []value `mapstructure:"from"`
	AnonymousPlan value   `mapstructure:"anonymous_plan"`
	UsagePath     value   `mapstructure:"usage_path"`
}

// Customers says where the API keys are kept.
type Customers struct {
	KeysFile string // "" without api_keys

	keys *customers.Parsed // nil if no keys file was read
}

func (g customersGroup) read(r *yamldoc.Report, dir *folder, plans *definedPlans, earlier []*customers.Parsed, p *draft) Customers {
	s := g.APIKeys
	if !s.At.Given() {
		return Customers{}
	}
	p.APIKeys = s.read(r, plans)
	c := Customers{KeysFile: dir.path(r, s.File)}
	if c.KeysFile == "" {
		return c
	}
	switch contents := dir.read(c.KeysFile, customers.MaxFileSize); {
	case errors.Is(contents.Err, fs.ErrNotExist):
		r.Errorf(s.File.Or(s.At), `%q does not exist: make it with "sluice keys add", or write keys: [] in it`, c.KeysFile)
	case contents.Err != nil:
		r.Errorf(s.File.Or(s.At), "cannot read %q: %v", c.KeysFile, contents.Err)
	default:
		c.keys = keysFile(c.KeysFile, plans).Parse(contents, earlier)
		r.AddErrors(&c.keys.Report)
		if store, err := identity.NewKeyList(c.keys.Keys); err == nil { // the parser has reported repeated keys
			p.APIKeys.Store = store
		}
	}
	return c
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

func keysFile(path string, plans *definedPlans) customers.File {
	return customers.File{Path: path, Plans: customers.NewPlans(plans.names, plans.incomplete)}
}

// LoadKeysFile reads what the keys commands need from the config at path: the
// keys file's name and the plans' names. Errors elsewhere, such as a variable
// that only the server has, do not stop it.
func LoadKeysFile(path string) (customers.File, error) {
	r, dir := new(yamldoc.Report), newFolder(path, nil)
	s, err := readSettings(r, dir, path, Overrides{})
	if err != nil {
		return customers.File{}, err
	}
	written := s.Customers.APIKeys
	if !written.At.Given() {
		r.Errorf(s.At, "there is no keys file: add api_keys: {file: keys.yaml}")
		return customers.File{}, r.Err()
	}
	keysPath := dir.path(r, written.File)
	if keysPath == "" || written.At.Invalid {
		return customers.File{}, r.Err()
	}
	plans := s.Plans.read(r, &definedLimits{kind: "limit"}, new(draft))
	if plans.incomplete {
		return customers.File{}, r.Err()
	}
	return keysFile(keysPath, plans), nil
}
