package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sluice/internal/config/watch"
	"sluice/test/testkit"
)

type reload struct {
	config *Config
	err    error
}

// A recorder passes on what a watcher finds. It cannot apply a config that listens on port 13.
type recorder func(reload)

func (r recorder) Failed(err error) { r(reload{nil, err}) }

func (r recorder) Apply(next *Config, _ []string) error {
	if next.Server.Listen == ":13" {
		return errors.New("cannot be applied")
	}
	r(reload{next, nil})
	return nil
}

func version(n int) string { return fmt.Sprintf("%slisten: ':%d'\n", oneRoute, n) }

// watchFiles runs Watch. The function returned waits for the next config that loads.
func watchFiles(t *testing.T, path string) func() *Config {
	reloads, current := make(chan reload, 100), load(t, path)
	var running sync.WaitGroup
	running.Go(func() { Watch(t.Context(), current, nil, recorder(func(r reload) { reloads <- r })) })
	t.Cleanup(running.Wait)
	return func() *Config {
		t.Helper()
		for {
			select {
			case r := <-reloads:
				if r.err == nil {
					return r.config
				}
				t.Log(r.err) // a stalled machine can stretch a save past the settling time
			case <-time.After(30 * time.Second):
				t.Fatal("no reload")
			}
		}
	}
}

func TestKeysAndCertificatesReload(t *testing.T) {
	t.Parallel()
	path := site(t, strings.Replace(testkit.Read(t, "testdata/full.yaml"), "file: keys.yaml", "file: secret/keys.yaml", 1))
	testkit.Write(t, testkit.Beside(path, "secret/keys.yaml"), "keys: []")
	next := watchFiles(t, path)
	testkit.Write(t, testkit.Beside(path, "secret/keys.yaml"), "keys: [{id: acme, plan: free, key: a}]")
	keys := next().keys
	testkit.Equal(t, "keys", keys.Index.KeysByPlan(), map[string]int{"free": 1})

	cert, key := certificate(t, 2)
	testkit.Write(t, testkit.Beside(path, "cert.pem"), cert)
	testkit.Write(t, testkit.Beside(path, "key.pem"), key)
	testkit.Equal(t, "certificate", next().Server.TLS.Certificates[0].Leaf.SerialNumber.Int64(), 2)

	testkit.Write(t, testkit.Beside(path, "ca.pem"), cert)
	reloaded := next()
	testkit.Equal(t, "roots", reloaded.Proxy.Backends[0].TLS.RootsPEM, cert)
	testkit.Equal(t, "unchanged keys are not parsed again", reloaded.keys == keys, true)
}

// A timeline runs a watcher that gets no events, as on NFS, on a fake clock.
type timeline struct {
	t       *testing.T
	force   chan os.Signal
	reloads chan reload
}

func startTimeline(t *testing.T, path string) timeline {
	line := timeline{t, make(chan os.Signal), make(chan reload, 100)}
	current := load(t, path)
	state := reloadState{current: current, to: recorder(func(r reload) { line.reloads <- r })}
	w := watch.Watcher{Files: current.files, Force: line.force, Reload: state.reload}
	go w.Poll(t.Context())
	synctest.Wait()
	return line
}

// after lets time pass, and checks each reload in it: its listen address, or part of its error.
func (l timeline) after(d time.Duration, want ...string) {
	l.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if len(l.reloads) != len(want) {
		l.t.Fatalf("%d reloads, want %q", len(l.reloads), want)
	}
	for _, text := range want {
		if r := <-l.reloads; r.err == nil {
			testkit.Equal(l.t, "listen", r.config.Server.Listen, text)
		} else if r.config != nil || !strings.Contains(r.err.Error(), text) {
			l.t.Errorf("got %v, want %s", r.err, text)
		}
	}
}

const aWhile = 5 * watch.PollInterval

func TestOnlyChangedContentsReloadAndAFaultIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := site(t, version(1))
		line := startTimeline(t, path)
		testkit.Write(t, path, version(1))
		line.after(aWhile)
		testkit.Write(t, path, "")
		line.after(aWhile, "the file is empty")
		testkit.Must(t, os.Remove(path))
		line.after(aWhile, "cannot read the config")
		testkit.Write(t, path, version(1))
		line.after(aWhile, ":1")
		testkit.Write(t, path, version(2)+"api_keys: {file: later.yaml}\n")
		line.after(aWhile, "does not exist")
		testkit.Write(t, testkit.Beside(path, "later.yaml"), "keys: []\n")
		line.after(aWhile, ":2")
		line.force <- syscall.SIGHUP
		line.after(0, ":2")
		line.after(aWhile)
	})
}

func TestAFileBeingWrittenIsNotApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := site(t, version(1))
		line := startTimeline(t, path)
		text := oneRoute // valid at every step
		for range 30 {
			text += "# more\n"
			testkit.Write(t, path, text)
			line.after(watch.SettleTime - time.Millisecond)
		}
		testkit.Write(t, path, version(2))
		line.after(2*watch.SettleTime, ":2")
	})
}

func TestUnchangedKeysAreCheckedAgainstNewPlans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, _ := keyedSite(t, "keys:\n  - {id: a, plan: pro, key: a}\n")
		line := startTimeline(t, path)
		testkit.Write(t, path, strings.Replace(keyedConfig, "pro", "premium", 1))
		line.after(aWhile, `keys.yaml:2: plan: no plan has this name`)
	})
}

func TestWatchSeesASaveMadeBeforeItStarted(t *testing.T) {
	t.Parallel()
	path := site(t, version(1))
	current := load(t, path)
	testkit.Write(t, path, version(2))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	Watch(ctx, current, nil, recorder(func(r reload) {
		testkit.Must(t, r.err)
		current = r.config
		cancel()
	}))
	testkit.Equal(t, "listen", current.Server.Listen, ":2")
}
