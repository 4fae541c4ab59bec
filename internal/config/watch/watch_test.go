package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"sluice/internal/config/files"
	"sluice/test/testkit"
)

func write(t testing.TB, path, text string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
}

func beside(path, name string) string { return filepath.Join(filepath.Dir(path), name) }

// watchEvents watches with fsnotify alone, so that polling hides no missed event.
// It returns once the watcher is idle. The function returned waits for the next
// contents of the file.
func watchEvents(t *testing.T, path string) func() string {
	reloads, idle := make(chan string, 100), make(chan time.Time)
	events, err := newNotifier()
	testkit.Must(t, err)
	w := Watcher{Files: files.Set{path: files.Read(path, 1<<20)}, Reload: func(now files.Set) files.Set {
		if text := string(now[path].Data); text != "" { // a stalled machine can stretch a save past the settling time
			reloads <- text
		}
		return now
	}}
	var running sync.WaitGroup
	running.Go(func() { w.run(t.Context(), events, idle) })
	t.Cleanup(func() { running.Wait(); events.watcher.Close() })
	idle <- time.Now()
	time.Sleep(gatherTime) // for the first look, so that the next save is seen through its events
	return func() string {
		select {
		case text := <-reloads:
			return text
		case <-time.After(30 * time.Second):
			return "no reload"
		}
	}
}

func version(n int) string { return fmt.Sprintf("listen: ':%d'\n", n) }

func relink(t *testing.T, target, link string) {
	testkit.Must(t, os.Symlink(target, link+".new"))
	testkit.Must(t, os.Rename(link+".new", link))
}

// Each way saves version n of dir/etc/config.yaml, starting from nothing.
var waysOfSaving = map[string]func(t *testing.T, dir, path string, n int){
	"in place": func(t *testing.T, _, path string, n int) { write(t, path, version(n)) },
	"in place with the same size and time": func(t *testing.T, _, path string, n int) {
		write(t, path, version(n))
		testkit.Must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	},
	"rename over": func(t *testing.T, _, path string, n int) {
		write(t, path+".tmp", version(n))
		testkit.Must(t, os.Rename(path+".tmp", path))
	},
	"rename away and create": func(t *testing.T, _, path string, n int) {
		if n > 1 {
			testkit.Must(t, os.Rename(path, path+"~"))
		}
		write(t, path, version(n))
	},
	"remove and create": func(t *testing.T, _, path string, n int) {
		testkit.Must(t, os.RemoveAll(path))
		write(t, path, version(n))
	},
	"remove and create the folder": func(t *testing.T, _, path string, n int) {
		testkit.Must(t, os.RemoveAll(filepath.Dir(path)))
		write(t, path, version(n))
	},
	"rename the folder": func(t *testing.T, dir, path string, n int) {
		if n > 1 {
			testkit.Must(t, os.Rename(filepath.Dir(path), fmt.Sprint(dir, "/old", n)))
		}
		write(t, path, version(n))
	},
	"swap a link": func(t *testing.T, dir, path string, n int) {
		write(t, fmt.Sprint(dir, "/", n, ".yaml"), version(n))
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		relink(t, fmt.Sprint("../", n, ".yaml"), path)
	},
	"edit a link's target": func(t *testing.T, dir, path string, n int) {
		write(t, dir+"/elsewhere/real.yaml", version(n))
		if n == 1 {
			testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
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
		testkit.Must(t, os.RemoveAll(beside(path, fmt.Sprint("..", n-1))))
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
				if got := next(); got != version(n) {
					t.Fatalf("got %q, want %q", got, version(n))
				}
			}
		})
	}
}
