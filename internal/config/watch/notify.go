package watch

import (
	"path/filepath"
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
	names   map[string]bool // the base names of the files
}

func newNotifier() (*notifier, error) {
	watcher, err := fsnotify.NewBufferedWatcher(64)
	if err != nil {
		return nil, err
	}
	return &notifier{watcher: watcher, events: watcher.Events, errors: watcher.Errors}, nil
}

// follow watches the folder of each file and of each link on the way to it or,
// while one is missing, the nearest that exists.
func (n *notifier) follow(set files.Set) {
	if n.watcher == nil {
		return
	}
	n.names = map[string]bool{}
	folders := map[string]bool{}
	for path := range set {
		for _, link := range files.Links(path) {
			n.names[filepath.Base(link)] = true
			dir := filepath.Dir(link)
			for files.Stat(dir) == nil && dir != filepath.Dir(dir) {
				dir = filepath.Dir(dir)
			}
			folders[dir] = true
		}
	}
	// Either call fails if the folder has just gone. Polling covers that, and a
	// system that is out of watches.
	for _, dir := range n.watcher.WatchList() {
		if !folders[dir] {
			_ = n.watcher.Remove(dir)
		}
	}
	for dir := range folders {
		_ = n.watcher.Add(dir)
	}
}

// gather takes the events that follow first, and reports whether any names one
// of the files. The others matter too: Kubernetes only swaps a link beside them.
func (n *notifier) gather(first fsnotify.Event) bool {
	time.Sleep(gatherTime)
	touched := n.names[filepath.Base(first.Name)]
	for range len(n.events) {
		touched = n.names[filepath.Base((<-n.events).Name)] || touched
	}
	return touched
}
