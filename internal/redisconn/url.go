package redisconn

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

var urlForms = [...]string{
	Single:   "redis://HOST:6379/0, rediss://HOST:6379/0 or unix:///PATH",
	Sentinel: "redis://SENTINEL:26379/0?master_name=NAME&addr=SENTINEL2:26379",
	Cluster:  "redis://NODE:6379?addr=NODE2:6379",
	Proxy:    "redis://HOST:6379, rediss://HOST:6379 or unix:///PATH",
}

// readURL returns where to connect and how to sign in.
func (o Options) readURL(readFile func(string) ([]byte, error)) (base redis.UniversalOptions, network string, err error) {
	switch {
	case o.Mode > Proxy || o.Timeout < 0:
		return base, "", errors.New("the Redis mode or timeout is out of range")
	case strings.ContainsAny(o.Prefix, "{}"):
		return base, "", fmt.Errorf("the prefix %q would choose the cluster slot: leave out the braces", o.Prefix)
	}
	// go-redis would drop a fragment or a malformed field, and with it part of a password.
	u, err := url.Parse(o.URL)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || strings.Contains(o.URL, "#") {
		return base, "", fmt.Errorf("the Redis URL cannot be read: write %s, with any special characters in a password percent-encoded", urlForms[o.Mode])
	}
	base, network, err = o.parseURL()
	if err == nil && o.Mode == Cluster && strings.Trim(u.Path, "/0") != "" {
		err = errors.New("a cluster has only database 0")
	}
	if err == nil && o.Mode == Proxy && base.DB != 0 {
		err = errors.New("a proxy has only database 0")
	}
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "redis: ")
		if ContainsAny(strings.ToLower(o.URL), "@", "pass") { // what go-redis quotes could be part of a password
			cause, _, _ = strings.Cut(cause, ":")
		}
		return base, "", fmt.Errorf("the Redis URL is wrong for mode %s (%s): write %s", o.Mode, cause, urlForms[o.Mode])
	}
	return base, network, o.trust(base.TLSConfig, readFile)
}

// parseURL takes go-redis's forms, and leaves out their tuning of retries, timeouts and pools.
func (o Options) parseURL() (base redis.UniversalOptions, network string, err error) {
	switch o.Mode {
	case Sentinel:
		c, err := redis.ParseFailoverURL(o.URL)
		if err != nil {
			return base, "", err
		}
		if c.MasterName == "" {
			return base, "", errors.New("no master_name")
		}
		return redis.UniversalOptions{
			Addrs: c.SentinelAddrs, Username: c.Username, Password: c.Password, TLSConfig: c.TLSConfig, ClientName: c.ClientName,
			DB: c.DB, MasterName: c.MasterName, SentinelUsername: c.SentinelUsername, SentinelPassword: c.SentinelPassword,
		}, "tcp", nil
	case Cluster:
		c, err := redis.ParseClusterURL(o.URL)
		if err != nil {
			return base, "", err
		}
		return redis.UniversalOptions{
			Addrs: c.Addrs, Username: c.Username, Password: c.Password, TLSConfig: c.TLSConfig, ClientName: c.ClientName,
		}, "tcp", nil
	default:
		c, err := redis.ParseURL(o.URL)
		if err != nil {
			return base, "", err
		}
		return redis.UniversalOptions{
			Addrs: []string{c.Addr}, Username: c.Username, Password: c.Password, TLSConfig: c.TLSConfig, ClientName: c.ClientName,
			DB: c.DB,
		}, c.Network, nil
	}
}

// trust makes the TLS config trust CAFile.
func (o Options) trust(config *tls.Config, readFile func(string) ([]byte, error)) error {
	if o.CAFile == "" {
		return nil
	}
	if config == nil {
		return errors.New("ca_file is set but the Redis URL is not TLS: write rediss://")
	}
	pem, err := readFile(o.CAFile)
	if err != nil {
		return err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
		return fmt.Errorf("%s holds no PEM certificate", o.CAFile)
	}
	return nil
}
