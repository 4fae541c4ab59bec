//go:build linux

package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"sluice/proxy/identity/token/tokentest"
)

// A site is everything that a template needs to know.
type site struct {
	setup
	Dir, Listen, AdminListen, Backend string
	Redis                             []string // addresses; none for the embedded store
	Cluster                           bool
	Workers                           int
	NginxModules, BucketSHA           string
}

// A contender is a running proxy with its store.
type contender struct {
	*process
	site
	store   store
	started time.Time
	url     string
	client  *http.Client
	logRead int64  // how much of the log has been searched for outages
	outage  error  // set while the log says that Redis is down
	pass    string // the cookie that its loads send
	turn    int    // the number of the client that the next load starts with
}

// site makes a folder, and picks ports, for a server in front of the stage's backend.
func (s *stage) site(su setup) (site, error) {
	dir, dirErr := s.folder()
	port, portErr := s.freePort()
	adminPort, adminErr := s.freePort()
	return site{
		setup: su, Dir: dir, Listen: loopback(port), AdminListen: loopback(adminPort), Backend: s.backend,
		Cluster: su.Store == cluster, Workers: len(strings.Split(s.proxyCores, ",")), NginxModules: s.nginxModules,
	}, errors.Join(dirErr, portErr, adminErr)
}

func nginxArgs(dir, config string) []string {
	return []string{"nginx", "-p", dir, "-c", config, "-e", "stderr"}
}

func (s *stage) startBackend(ctx context.Context) error {
	at, err := s.site(setup{})
	if err != nil {
		return err
	}
	if err := errors.Join(render(at.Dir, "backend.conf", at), save(at.Dir, "download", make([]byte, megabyte)),
		save(at.Dir, "page", make([]byte, pageSize)), save(at.Dir, "completion", completion())); err != nil {
		return err
	}
	s.backend = at.Listen
	return s.serve(ctx, &contender{site: at}, s.loadCores, nginxArgs(at.Dir, "backend.conf"))
}

// startContender starts a proxy and a store for it, and waits until it forwards.
func (s *stage) startContender(ctx context.Context, p program, su setup) (*contender, error) {
	su.Admin = su.Admin || su.KeysInRedis || s.profile != ""
	at, err := s.site(su)
	if err != nil {
		return nil, err
	}
	c := &contender{site: at}
	if c.store, c.Redis, err = s.startStore(ctx, su.Store); err != nil {
		return nil, err
	}
	var args []string
	switch p {
	case sluice, released:
		args = []string{s.binaries[p], "--config", "sluice.yaml"}
		if c.ReadOnly {
			args = append([]string{"env", "TMPDIR=/proc"}, args...) // not even root can write there
		}
		err = s.prepareSluice(ctx, c)
	case traefik:
		args = []string{"traefik", "--configFile", "traefik.yaml"}
		err = errors.Join(render(c.Dir, "traefik.yaml", c.site), render(c.Dir, "traefik-routes.yaml", c.site))
	case nginx:
		config := "nginx.conf"
		if c.Siege {
			config = "nginx-siege.conf"
		}
		args = nginxArgs(c.Dir, config)
		if c.BucketSHA, err = c.store.loadBucketScript(ctx); err == nil {
			err = render(c.Dir, config, c.site)
		}
	case haproxy:
		args, err = []string{"haproxy", "-db", "-f", "haproxy.cfg"}, render(c.Dir, "haproxy.cfg", c.site)
	}
	if err != nil {
		return nil, err
	}
	c.started = time.Now()
	if err = s.serve(ctx, c, s.proxyCores, args); err == nil && c.KeysInRedis {
		err = c.awaitCustomers(ctx)
	}
	return c, err
}

// prepareSluice writes the config, and all that it names.
func (s *stage) prepareSluice(ctx context.Context, c *contender) error {
	err := render(c.Dir, "sluice.yaml", c.site)
	if c.Conditions {
		err = errors.Join(err, save(c.Dir, "listed.txt", ipFile(s.scaled(listedNetworks))))
	}
	if c.JWT {
		err = errors.Join(err, save(c.Dir, "jwks.json", []byte(tokentest.JWKS(signer()))))
	}
	if c.KeysInRedis {
		return errors.Join(err, s.importCustomers(ctx, c, s.customerCount(c.Keys)))
	}
	return errors.Join(err, save(c.Dir, "keys.yaml", keysFile(c.Keys)))
}

// serve starts c's process and waits for an answer on /ready, which no config limits.
func (s *stage) serve(ctx context.Context, c *contender, cores string, args []string) (err error) {
	transport := &http.Transport{}
	c.url, c.client = "http://"+c.Listen, &http.Client{Transport: transport}
	s.onClose(transport.CloseIdleConnections)
	if c.TLS {
		roots, err := writeCertificate(c.Dir)
		if err != nil {
			return err
		}
		c.url, transport.TLSClientConfig = "https://"+c.Listen, &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13}
	}
	if c.process, err = s.start(ctx, launch{dir: c.Dir, cores: cores, args: args}); err != nil {
		return err
	}
	return c.await(func() error { return c.expect(ctx, "/ready", "", http.StatusOK) })
}

// get sends one request as the named client.
func (c *contender) get(ctx context.Context, url, client string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set(c.ClientHeader(), c.credential(client))
	response, err := c.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

// expect is an error unless the client's request gets the wanted status.
func (c *contender) expect(ctx context.Context, path, client string, want int) error {
	status, _, err := c.get(ctx, c.url+path, client)
	return expect(want, status, err)
}

// admin fetches a page from Sluice's admin listener.
func (c *contender) admin(ctx context.Context, path string) ([]byte, error) {
	status, body, err := c.get(ctx, "http://"+c.AdminListen+path, "")
	return body, expect(http.StatusOK, status, err)
}

// metric returns one of Sluice's metrics, by its name and labels.
func (c *contender) metric(ctx context.Context, name string) (float64, error) {
	page, err := c.admin(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	return number(`(?m)^`+regexp.QuoteMeta(name)+` (\S+)$`, string(page))
}

// fellBack is an error if Sluice has been without Redis at any time since the
// last call. It then answers from its own memory, which shows in no status.
func (c *contender) fellBack() error {
	file, err := os.Open(c.log)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(io.NewSectionReader(file, c.logRead, end-c.logRead))
	c.logRead = end
	outage := c.outage
	for lines.Scan() {
		switch line := lines.Text(); {
		case strings.Contains(line, "redis is down"):
			c.outage = fmt.Errorf("logged %s", line)
			outage = c.outage
		case strings.Contains(line, "redis is back"):
			c.outage = nil
		}
	}
	return errors.Join(outage, lines.Err())
}
