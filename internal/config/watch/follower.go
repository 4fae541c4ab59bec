package watch

import (
	"bytes"
	"context"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"sluice/internal/config/files"
)

// A follower follows one file on a goroutine of its own, so that a file which hangs,
// is large or never comes to rest holds up no other.
type follower struct {
	path    string
	last    files.Snapshot // the last whole version
	reports chan<- report
	stop    context.CancelFunc

	woken   chan struct{}
	touched atomic.Bool              // an event has named the file
	names   atomic.Pointer[[]string] // the base names of the file and of the links to it
}

// A report says that a file is changing, or else gives a whole version of it.
type report struct {
	from     *follower
	changing bool
	file     files.Snapshot
}

// wake makes the follower look at its file. The names are those that events gave.
func (f *follower) wake(names map[string]bool) {
	if own := f.names.Load(); own != nil && slices.ContainsFunc(*own, func(name string) bool { return names[name] }) {
		f.touched.Store(true)
	}
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

func (f *follower) run(ctx context.Context, events *notifier) {
	defer events.watch(f, nil)
	// The file may have changed between the load and the watch on it.
	f.touched.Store(!f.last.IsLarge())
	for ctx.Err() == nil {
		events.follow(f)
		if f.touched.Swap(false) || !f.last.Matches(files.Stat(f.path)) {
			f.look(ctx)
			continue
		}
		select {
		case <-ctx.Done():
		case <-f.woken:
		}
	}
}

// look reads the file, and reports its contents unless they turn out to be half written.
func (f *follower) look(ctx context.Context) {
	opened, err := files.Open(f.path)
	if err == nil {
		defer opened.Close()
	}
	now := f.last.ReadAgain(opened, err)
	if now.Sum != f.last.Sum {
		f.send(ctx, report{from: f, changing: true})
	} else if f.last.Matches(now.Info) {
		f.send(ctx, report{from: f, file: now})
		return
	}
	// The wait also paces the reading of a file that is rewritten with the same contents.
	select {
	case <-ctx.Done():
	case <-time.After(SettleTime):
	}
	if !f.wasWhole(now, opened) {
		f.touched.Store(true)
		return
	}
	f.last = now
	f.send(ctx, report{from: f, file: now})
}

// wasWhole reports whether a version, read from opened a SettleTime ago, was complete.
func (f *follower) wasWhole(version files.Snapshot, opened *os.File) bool {
	atPath := files.Stat(f.path)
	switch {
	case version.Matches(atPath):
		return true
	case version.Info == nil || atPath == nil:
		return false
	case os.SameFile(version.Info, atPath):
		// A list that has only gained whole lines is good, however many more follow.
		return version.IsList && bytes.HasPrefix(version.Data, f.last.Data) && bytes.HasSuffix(version.Data, []byte("\n"))
	}
	// Another file has taken its name. It was complete if nothing more was written to it.
	info, _ := opened.Stat() // nil on failure
	return version.Matches(info)
}

func (f *follower) send(ctx context.Context, r report) {
	select {
	case f.reports <- r:
	case <-ctx.Done():
	}
}
