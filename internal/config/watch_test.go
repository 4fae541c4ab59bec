package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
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

// watchEvents watches with fsnotify alone, so that polling hides no missed event.
// It returns once the watcher is idle. The function returned waits for the next
// config that loads.
func watchEvents(t *testing.T, path string) func() *Config {
	reloads, idle := make(chan reload, 100), make(chan time.Time)
	current, events := load(t, path), newNotifier()
	w := watcher{current: current, seen: current.sources, to: recorder(func(r reload) { reloads <- r })}
	var running sync.WaitGroup
	running.Go(func() { w.run(t.Context(), events, idle, nil) })
	t.Cleanup(func() { running.Wait(); events.close() })
	idle <- time.Now()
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

func version(n int) string { return fmt.Sprintf("%slisten: ':%d'\n", oneRoute, n) }

func relink(t *testing.T, target, link string) {
	must(t, os.Symlink(target, link+".new"))
	must(t, os.Rename(link+".new", link))
}

// Each way saves version n of dir/etc/config.yaml, starting from nothing.
var waysOfSaving = map[string]func(t *testing.T, dir, path string, n int){
	"in place": func(t *testing.T, _, path string, n int) { write(t, path, version(n)) },
	"in place with the same size and time": func(t *testing.T, _, path string, n int) {
		write(t, path, version(n))
		must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	},
	"rename over": func(t *testing.T, _, path string, n int) {
		write(t, path+".tmp", version(n))
		must(t, os.Rename(path+".tmp", path))
	},
	"rename away and create": func(t *testing.T, _, path string, n int) {
		if n > 1 {
			must(t, os.Rename(path, path+"~"))
		}
		write(t, path, version(n))
	},
	"remove and create": func(t *testing.T, _, path string, n int) {
		must(t, os.RemoveAll(path))
		write(t, path, version(n))
	},
	"remove and create the folder": func(t *testing.T, _, path string, n int) {
		must(t, os.RemoveAll(filepath.Dir(path)))
		write(t, path, version(n))
	},
	"rename the folder": func(t *testing.T, dir, path string, n int) {
		if n > 1 {
			must(t, os.Rename(filepath.Dir(path), fmt.Sprint(dir, "/old", n)))
		}
		write(t, path, version(n))
	},
	"swap a link": func(t *testing.T, dir, path string, n int) {
		write(t, fmt.Sprint(dir, "/", n, ".yaml"), version(n))
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		relink(t, fmt.Sprint("../", n, ".yaml"), path)
	},
	"edit a link's target": func(t *testing.T, dir, path string, n int) {
		write(t, dir+"/elsewhere/real.yaml", version(n))
		if n == 1 {
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			relink(t, dir+"/elsewhere/real.yaml", path)
		}
	},
	"swap the folder's link": func(t *testing.T, dir, path string, n int) {
		write(t, fmt.Sprint(dir, "/releases/", n, "/config.yaml"), version(n))
		relink(t, fmt.Sprint("releases/", n), filepath.Dir(path))
	},
	"Kubernetes": func(t *testing.T, _, path string, n int) {
		write(t, beside(path, fmt.Sprint("..", n, "/config.yaml")), version(n))
		relink(t, fmt.Sprint("..", n), beside(path, "..data"))
		must(t, os.RemoveAll(beside(path, fmt.Sprint("..", n-1))))
		if n == 1 {
			relink(t, "..data/config.yaml", path)
		}
	},
}

func TestEveryWayOfSavingReloads(t *testing.T) {
	t.Parallel()
	for name, save := range waysOfSaving {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			path := filepath.Join(dir, "etc", "config.yaml")
			save(t, dir, path, 1)
			next := watchEvents(t, path)
			for n := 2; n <= 3; n++ {
				save(t, dir, path, n)
				equal(t, "listen", next().Server.Listen, fmt.Sprint(":", n))
			}
		})
	}
}

func TestKeysAndCertificatesReload(t *testing.T) {
	t.Parallel()
	path := site(t, strings.Replace(read(t, "testdata/full.yaml"), "file: keys.yaml", "file: secret/keys.yaml", 1))
	write(t, beside(path, "secret/keys.yaml"), "keys: []")
	next := watchEvents(t, path)
	_, err := AddKey(path, "acme", "free", time.Time{})
	must(t, err)
	keys := next().Table.Config().APIKeys.Keys
	equal(t, "keys", len(keys), 1)

	cert, key := certificate(t, 2)
	write(t, beside(path, "cert.pem"), cert)
	write(t, beside(path, "key.pem"), key)
	equal(t, "certificate", next().Server.Certificate.Leaf.SerialNumber.Int64(), 2)

	write(t, beside(path, "ca.pem"), cert)
	p := next().Table.Config()
	equal(t, "roots", p.Backends[0].TLS.RootsPEM, cert)
	equal(t, "unchanged keys are not parsed again", &p.APIKeys.Keys[0] == &keys[0], true)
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
	w := watcher{current: current, seen: current.sources, to: recorder(func(r reload) { line.reloads <- r })}
	go w.run(t.Context(), &notifier{}, time.Tick(pollInterval), line.force)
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
			equal(l.t, "listen", r.config.Server.Listen, text)
		} else if r.config != nil || !strings.Contains(r.err.Error(), text) {
			l.t.Errorf("got %v, want %s", r.err, text)
		}
	}
}

const aWhile = 5 * pollInterval

func TestOnlyChangedContentsReloadAndAFaultIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := site(t, version(1))
		line := startTimeline(t, path)
		write(t, path, version(1))
		line.after(aWhile)
		write(t, path, "")
		line.after(aWhile, "the file is empty")
		must(t, os.Remove(path))
		line.after(aWhile, "cannot read the config")
		write(t, path, version(1))
		line.after(aWhile, ":1")
		write(t, path, version(2)+"api_keys: {file: later.yaml}\n")
		line.after(aWhile, "does not exist")
		write(t, beside(path, "later.yaml"), "keys: []\n")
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
			write(t, path, text)
			line.after(settleTime - time.Millisecond)
		}
		write(t, path, version(2))
		line.after(2*settleTime, ":2")
	})
}

func TestUnchangedKeysAreCheckedAgainstNewPlans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, _ := keyedSite(t, "keys:\n  - {id: a, plan: pro, key: a}\n")
		line := startTimeline(t, path)
		write(t, path, strings.Replace(keyedConfig, "pro", "premium", 1))
		line.after(aWhile, `keys.yaml:2: plan: no plan has this name`)
	})
}

func TestWatchSeesASaveMadeBeforeItStarted(t *testing.T) {
	t.Parallel()
	path := site(t, version(1))
	current := load(t, path)
	write(t, path, version(2))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	Watch(ctx, current, nil, recorder(func(r reload) {
		must(t, r.err)
		current = r.config
		cancel()
	}))
	equal(t, "listen", current.Server.Listen, ":2")
}
