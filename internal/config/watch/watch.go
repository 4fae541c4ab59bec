// Package watch follows files as they change, however they are saved.
package watch

import (
	"context"
	"maps"
	"os"
	"time"

	"sluice/internal/config/files"
)

const (
	// SettleTime is how long nothing may be written to a file before it counts as whole.
	// An in-place save shows an empty file first, and perhaps half of one.
	SettleTime = 300 * time.Millisecond
	// PollInterval is for file systems that send no events, such as NFS.
	PollInterval = 2 * time.Second
)

// A Watcher follows a set of files.
type Watcher struct {
	Files files.Set        // as of the last load, good or bad
	Force <-chan os.Signal // each signal reloads at once, even if nothing has changed
	// Reload gets the files as they are now, and returns those to follow from then on.
	Reload func(now files.Set) files.Set

	followers map[string]*follower
	reports   chan report
	latest    files.Set        // Files, with the whole versions that have been seen since
	changing  map[string]bool  // the paths whose next version is not whole yet
	overdue   <-chan time.Time // ends the wait for those; nil if no version waits
}

// Run reloads once for each change in the files' contents, until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	events, err := newNotifier()
	if err != nil {
		w.Poll(ctx)
		return
	}
	defer events.watcher.Close()
	w.run(ctx, events, time.Tick(PollInterval))
}

// Poll is Run without the system's notifications.
func (w *Watcher) Poll(ctx context.Context) { w.run(ctx, &notifier{}, time.Tick(PollInterval)) }

func (w *Watcher) run(ctx context.Context, events *notifier, poll <-chan time.Time) {
	w.followers, w.reports, w.changing = map[string]*follower{}, make(chan report), map[string]bool{}
	w.latest = maps.Clone(w.Files)
	for ctx.Err() == nil {
		w.startFollowers(ctx, events)
		select {
		case <-ctx.Done():
		case <-poll:
			w.wake(nil)
		case <-events.errors: // events were lost
			w.wake(nil)
		case event := <-events.events:
			w.wake(events.gather(event))
		case r := <-w.reports:
			w.take(r)
		case <-w.overdue:
			w.reloadIfChanged()
		case <-w.Force:
			for path := range w.followers { // they may be about to report older versions
				w.stopFollower(path)
			}
			w.reload(w.latest.Reread())
		}
	}
}

func (w *Watcher) startFollowers(ctx context.Context, events *notifier) {
	for path, file := range w.latest {
		if w.followers[path] == nil {
			following, stop := context.WithCancel(ctx)
			w.followers[path] = &follower{path: path, last: file, reports: w.reports, stop: stop, woken: make(chan struct{}, 1)}
			go w.followers[path].run(following, events)
		}
	}
}

func (w *Watcher) stopFollower(path string) {
	w.followers[path].stop()
	delete(w.followers, path)
	delete(w.changing, path)
}

func (w *Watcher) wake(names map[string]bool) {
	for _, f := range w.followers {
		f.wake(names)
	}
}

// take notes a report. A whole version waits one more SettleTime at most for other
// files that are changing, since a certificate and its key must apply together.
func (w *Watcher) take(r report) {
	path := r.from.path
	switch {
	case w.followers[path] != r.from:
		return
	case r.changing:
		w.changing[path] = true
		return
	}
	delete(w.changing, path)
	if w.latest[path] = r.file; len(w.changing) == 0 {
		w.reloadIfChanged()
	} else if w.overdue == nil && r.file.Sum != w.Files[path].Sum {
		w.overdue = time.After(SettleTime)
	}
}

func (w *Watcher) reloadIfChanged() {
	if w.overdue = nil; len(w.latest.ChangedFrom(w.Files)) > 0 {
		w.reload(w.latest)
	}
}

func (w *Watcher) reload(now files.Set) {
	w.Files = w.Reload(now)
	w.latest, w.overdue = maps.Clone(w.Files), nil
	for path, f := range w.followers {
		if _, needed := w.Files[f.path]; !needed {
			w.stopFollower(path)
		}
	}
}
