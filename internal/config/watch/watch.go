// Package watch follows files as they change, however they are saved.
package watch

import (
	"context"
	"os"
	"time"

	"sluice/internal/config/files"
)

const (
	// SettleTime is how long files must stay unchanged before they are reloaded. An
	// in-place save shows an empty file first, and perhaps half of one.
	SettleTime = 300 * time.Millisecond
	// PollInterval is for file systems that send no events, such as NFS.
	PollInterval = 2 * time.Second
)

// A Watcher follows a set of files.
type Watcher struct {
	Files files.Set        // as of the last load, good or bad
	Force <-chan os.Signal // each signal reloads, even if nothing has changed
	// Reload gets the files as they are now, and returns those to follow from then on.
	Reload func(now files.Set) files.Set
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
	// A file may change between a load and the watch on it, so every load, the
	// caller's too, is followed by reading them again.
	touched := true
	for ctx.Err() == nil {
		events.follow(w.Files)
		if touched || w.Files.Modified() {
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
		case <-w.Force:
			w.Files = w.Reload(w.Files.Reread())
		}
	}
}

// refresh reloads if any contents have changed, once the files are still. It
// reports whether it had to wait.
func (w *Watcher) refresh(ctx context.Context) bool {
	now := w.Files.Reread()
	if len(now.ChangedFrom(w.Files)) == 0 {
		w.Files = now
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(SettleTime):
		if !now.Modified() {
			w.Files = w.Reload(now)
		}
	}
	return true
}
