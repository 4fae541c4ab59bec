package watch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"sluice/internal/config/files"
)

// gatherTime is the pause after an event. It keeps a busy neighbour of the
// config, such as a log, from costing more than a few wake-ups a second.
const gatherTime = 50 * time.Millisecond

// A notifier says when something happens in the folders of the files. It
// watches folders because a watch on a file ends when the file is replaced.
type notifier struct {
	watcher *fsnotify.Watcher // nil, like the channels, when only polling
	events  <-chan fsnotify.Event
	errors  <-chan error

	mu      sync.Mutex
	folders map[*follower][]string
}

func newNotifier() (*notifier, error) {
	watcher, err := fsnotify.NewBufferedWatcher(64)
	if err != nil {
		return nil, err
	}
	return &notifier{watcher: watcher, events: watcher.Events, errors: watcher.Errors, folders: map[*follower][]string{}}, nil
}

// follow watches the folder of a file and of each link on the way to it or,
// while one is missing, the nearest that exists.
func (n *notifier) follow(f *follower) {
	var names, folders []string
	for _, link := range files.Links(f.path) {
		dir := filepath.Dir(link)
		for !exists(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		names, folders = append(names, filepath.Base(link)), append(folders, dir)
	}
	f.names.Store(&names)
	n.watch(f, folders)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// watch replaces the folders that are watched for a follower.
func (n *notifier) watch(f *follower, folders []string) {
	if n.watcher == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.folders[f] = folders; folders == nil {
		delete(n.folders, f)
	}
	// Either call fails if the folder has just gone. Polling covers that, and a
	// system that is out of watches.
	needed := slices.Concat(slices.Collect(maps.Values(n.folders))...)
	for _, dir := range n.watcher.WatchList() {
		if !slices.Contains(needed, dir) {
			_ = n.watcher.Remove(dir)
		}
	}
	for _, dir := range folders {
		_ = n.watcher.Add(dir)
	}
}

// gather takes the events that follow first, and returns the base names in them.
// Those of other files matter too: Kubernetes only swaps a link beside the config.
func (n *notifier) gather(first fsnotify.Event) map[string]bool {
	time.Sleep(gatherTime)
	names := map[string]bool{filepath.Base(first.Name): true}
	for range len(n.events) {
		names[filepath.Base((<-n.events).Name)] = true
	}
	return names
}
