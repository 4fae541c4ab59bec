package config

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"
)

const (
	// settleTime is how long files must be still before they are read. An
	// in-place save shows an empty file first, and perhaps half of one.
	settleTime = 300 * time.Millisecond
	// pollInterval is for file systems that send no events, such as NFS.
	pollInterval = 2 * time.Second
)

// A Reloader takes what Watch finds.
type Reloader interface {
	// Apply puts a config in force, or changes nothing. Changed names the files
	// that differ from those of the config before it.
	Apply(next *Config, changed []string) error
	// Failed says why some of the files are not in force. It follows any Apply of the others.
	Failed(error)
}

// Watch follows the files that current was made from until ctx ends. It reloads
// once for each change in their contents, and for each signal on force.
func Watch(ctx context.Context, current *Config, force <-chan os.Signal, to Reloader) {
	if current.path == "" || current.sources.piped() {
		<-ctx.Done()
		return
	}
	events := newNotifier()
	defer events.close()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	w := watcher{current: current, seen: current.sources, to: to}
	w.run(ctx, events, poll.C, force)
}

type watcher struct {
	current *Config // the one in force
	seen    sources // as of the last load, good or bad
	tried   keySet  // the last keys that were parsed but not put in force
	to      Reloader
}

func (w *watcher) run(ctx context.Context, events *notifier, poll <-chan time.Time, force <-chan os.Signal) {
	// A file may change between a load and the watch on it, so every load, the
	// caller's too, is followed by a look.
	touched := true
	for ctx.Err() == nil {
		events.follow(w.seen)
		if touched || w.seen.moved() {
			if touched = w.refresh(ctx); touched {
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-poll:
		case <-events.errors: // events were lost
			touched = true
		case event := <-events.events:
			touched = events.gather(event)
		case <-force:
			w.reload(w.seen.look())
		}
	}
}

// refresh reloads if any contents have changed, once the files are still. It
// reports whether it had to wait.
func (w *watcher) refresh(ctx context.Context) bool {
	now := w.seen.look()
	if len(now.changedFrom(w.seen)) == 0 {
		w.seen = now
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(settleTime):
		if !now.moved() {
			w.reload(now)
		}
	}
	return true
}

// look reads the files again.
func (s sources) look() sources {
	now := sources{}
	for path, was := range s {
		now[path] = readSource(path, was.limit)
	}
	return now
}

// changedFrom returns the paths of the files whose contents are not those in old.
func (s sources) changedFrom(old sources) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(path string) bool { return s[path].sum == old[path].sum })
}

// moved reports, without reading them, whether any file was written or replaced.
func (s sources) moved() bool {
	for path, was := range s {
		now := stat(path)
		if now == nil && was.info == nil {
			continue
		}
		if !os.SameFile(now, was.info) || now.Size() != was.info.Size() || !now.ModTime().Equal(was.info.ModTime()) {
			return true
		}
	}
	return false
}

// stat opens the file, which makes NFS ask its server. It is nil on failure.
func stat(path string) os.FileInfo {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, _ := file.Stat()
	return info
}
