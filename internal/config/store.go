package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"sluice/internal/config/yamldoc"
	"sluice/limit"
)

type storeGroup struct {
	Redis     redisSettings `mapstructure:"redis" secret:"true"`
	StateFile value         `mapstructure:"state_file" default:"sluice.db"`
}

type redisSettings struct {
	At        value `mapstructure:"@"`
	URL       value `mapstructure:"url"`
	Mode      value `mapstructure:"mode" default:"single"`
	CAFile    value `mapstructure:"ca_file"`
	Prefix    value `mapstructure:"prefix" default:"sluice"`
	Timeout   value `mapstructure:"timeout" default:"250ms"`
	OnFailure value `mapstructure:"on_failure" default:"local"`
}

// Store says where the limits are counted.
type Store struct {
	Redis      *limit.RedisOptions // nil for the embedded store
	RedisRoots string              // the contents of Redis.CAFile
	StateFile  string
}

func (s storeGroup) read(r *yamldoc.Report, dir *folder) (store Store) {
	if s.Redis.At.Given() || s.Redis.URL.Given() {
		store.Redis, store.RedisRoots = s.Redis.read(r, dir)
	}
	store.StateFile = dir.path(r, s.StateFile)
	if !s.StateFile.Given() {
		// A file that already lies beside the config has counts, which must not be left behind.
		if _, err := os.Lstat(store.StateFile); errors.Is(err, fs.ErrNotExist) {
			store.StateFile = filepath.Join(dir.stateDir(), s.StateFile.Text)
		}
	}
	return store
}

func (s redisSettings) read(r *yamldoc.Report, dir *folder) (options *limit.RedisOptions, roots string) {
	before := r.ErrorCount()
	o := &limit.RedisOptions{
		URL:       r.NonEmpty(s.URL),
		Mode:      yamldoc.Enum(r, s.Mode, limit.Single, limit.Sentinel, limit.Cluster, limit.Proxy),
		Prefix:    r.NonEmpty(s.Prefix),
		OnFailure: yamldoc.Enum(r, s.OnFailure, limit.FailLocal, limit.FailAllow, limit.FailDeny),
	}
	readable := r.ErrorCount() == before && !s.Mode.Invalid
	o.Timeout = r.Duration(s.Timeout, time.Millisecond, limit.DefaultTimeout)
	ca := dir.readRoots(r, s.CAFile)
	o.CAFile = ca.path
	if r.Require(s.At, s.URL, "url: redis://127.0.0.1:6379") && readable {
		// A reload may be keeping the CA in force while the one on disk is broken.
		readCA := func(path string) ([]byte, error) {
			file := dir.read(path, maxConfigSize)
			return file.Data, file.Err
		}
		if err := o.ValidateWith(readCA); err != nil {
			r.Errorf(s.URL, "%v", err)
		}
	}
	return o, ca.text
}
