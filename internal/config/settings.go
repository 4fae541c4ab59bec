package config

import (
	"fmt"
	"reflect"
	"regexp"

	"github.com/spf13/viper"

	"sluice/internal/config/yamldoc"
)

type value = yamldoc.Value

// settings is the shape of the config file; package yamldoc explains the tags.
// A test holds config.schema.json to it. Names and hosts are always values,
// never keys, since viper lower-cases keys and splits them at dots.
type settings struct {
	At        value           `mapstructure:"@"`
	Listener  listenerGroup   `mapstructure:",squash"`
	Shadow    value           `mapstructure:"shadow" default:"false"`
	Store     storeGroup      `mapstructure:",squash"`
	Clients   clientsGroup    `mapstructure:",squash"`
	Customers customersGroup  `mapstructure:",squash"`
	Limits    limitsGroup     `mapstructure:",squash"`
	Plans     plansGroup      `mapstructure:",squash"`
	Webhook   webhookSettings `mapstructure:"webhook" secret:"true"`
	Backends  backendsGroup   `mapstructure:",squash"`
	Routes    routesGroup     `mapstructure:",squash"`
	Process   processGroup    `mapstructure:",squash"`
}

var spaceInSource = yamldoc.SyntaxHint{
	Line: regexp.MustCompile(`^[^#]*\b(per|from): +(header|query|cookie): `),
	Fix:  "write header:NAME, query:NAME or cookie:NAME with no space after the colon",
}

// readSettings fails only when there is nothing to go on with. Other errors stay in r.
func readSettings(r *yamldoc.Report, dir *folder, path string, o Overrides) (*settings, error) {
	file := dir.read(path, maxConfigSize)
	if file.Err != nil {
		return nil, fmt.Errorf("%s: cannot read the config: %w", path, file.Err)
	}
	doc := yamldoc.Parse(r, path, yamldoc.DecodeText(file.Data), spaceInSource)
	root := yamldoc.Walk[settings](r, doc, yamldoc.Options{Example: `routes: [{backend: "http://127.0.0.1:3000"}]`})
	if root == nil {
		return nil, r.Err()
	}
	return applyOverrides(root, o)
}

// applyOverrides lays the environment over the file and the flags over both.
// What is still unset gets its default.
func applyOverrides(file yamldoc.Tree, o Overrides) (*settings, error) {
	v := viper.New()
	if err := v.MergeConfigMap(file); err != nil {
		return nil, err
	}
	var s settings
	overridable := []struct {
		key, env string
		flag     value
		result   *value
	}{
		{"listen", "SLUICE_LISTEN", flag("--listen", o.Listen), &s.Listener.Listen},
		{"redis.url", "SLUICE_REDIS_URL", flag("--redis", o.RedisURL), &s.Store.Redis.URL},
	}
	for _, setting := range overridable {
		v.MustBindEnv(setting.key, setting.env)
		if setting.flag.Text != "" {
			v.Set(setting.key, setting.flag)
		}
	}
	err := v.Unmarshal(&s, viper.DecodeHook(fromEnvironment))
	for _, setting := range overridable {
		if setting.result.Key == "" && setting.result.Text != "" {
			setting.result.Key = setting.env
		}
	}
	yamldoc.SetDefaults(&s)
	return &s, err
}

// fromEnvironment wraps the only bare strings in viper: those of its variables.
func fromEnvironment(_, _ reflect.Type, data any) (any, error) {
	if text, ok := data.(string); ok {
		return value{Text: text}, nil
	}
	return data, nil
}

func flag(name, text string) value { return value{Key: name, Text: text} }

func first(values []value) value {
	if len(values) == 0 {
		return value{}
	}
	return values[0]
}
