package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"sluice/internal/config/files"
)

// spareLines is how many outdated lines a small file may gather before it is written anew.
const spareLines = 1000

// A fileOutbox works from memory, and keeps a journal with an event on each line. The
// last line of an id counts, and one without a body says that the event is done with.
// While the disk fails, events are still delivered, and Take tries to write the file anew.
type fileOutbox struct {
	path string

	mu      sync.Mutex
	loaded  bool
	known   map[string]time.Time // when to forget each id
	waiting map[string]*waitingEvent
	lines   int  // in the file
	compact int  // the number of lines at which the file is written anew
	stale   bool // the file lacks something, or may end in half a line
}

type waitingEvent struct {
	Event
	due time.Time
}

// InFile is the Outbox of an instance without Redis. The first event makes the file.
func InFile(path string) Outbox {
	return &fileOutbox{path: path, known: map[string]time.Time{}, waiting: map[string]*waitingEvent{}}
}

func (o *fileOutbox) Add(_ context.Context, events []Event) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.load(); err != nil {
		return err
	}
	o.record(slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return !o.known[e.ID].IsZero() })...)
	return nil
}

func (o *fileOutbox) Take(_ context.Context, now time.Time) (events []Event, _ error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.load(); err != nil {
		return nil, err
	}
	for _, w := range o.waiting {
		if len(events) < batchSize && !w.due.After(now) {
			events, w.due = append(events, w.Event), now.Add(lease)
		}
	}
	if o.stale || o.lines >= o.compact {
		return events, o.rewrite(now)
	}
	return events, nil
}

// Postpone saves nothing, so a restart makes every event due.
func (o *fileOutbox) Postpone(_ context.Context, e Event, due time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if w := o.waiting[e.ID]; w != nil {
		w.due = due
	}
	return nil
}

func (o *fileOutbox) Remove(_ context.Context, e Event) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.record(Event{ID: e.ID, Forget: e.Forget})
	return nil
}

func (o *fileOutbox) load() error {
	if o.loaded {
		return nil
	}
	text, err := os.ReadFile(o.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range bytes.Lines(text) {
		if e := new(Event); json.Unmarshal(line, e) == nil { // a crash can leave half a line
			o.apply(*e)
		}
	}
	o.loaded, o.stale, o.compact = true, len(text) > 0, spareLines
	return nil
}

func (o *fileOutbox) apply(e Event) {
	o.known[e.ID] = e.Forget
	if delete(o.waiting, e.ID); e.Body != nil {
		o.waiting[e.ID] = &waitingEvent{Event: e}
	}
}

// record applies the events and appends them to the file.
func (o *fileOutbox) record(events ...Event) {
	if len(events) == 0 {
		return
	}
	text := []byte("\n") // ends any half line
	for _, e := range events {
		o.apply(e)
		text = append(append(text, e.encode()...), '\n')
	}
	o.lines += len(events)
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Sync(), file.Close())
	}
	o.stale = o.stale || err != nil
}

// rewrite forgets the ids whose time is up, and writes one line for each of the others.
func (o *fileOutbox) rewrite(now time.Time) error {
	var text []byte
	for id, forget := range o.known {
		e := Event{ID: id, Forget: forget}
		if w := o.waiting[id]; w != nil {
			e = w.Event
		} else if forget.Before(now) {
			delete(o.known, id)
			continue
		}
		text = append(append(text, e.encode()...), '\n')
	}
	if err := files.Replace(o.path, text, nil); err != nil {
		return fmt.Errorf("cannot write %s, so a restart would lose or repeat events: %w", o.path, files.Cause(err))
	}
	o.stale, o.lines, o.compact = false, len(o.known), 2*len(o.known)+spareLines
	return nil
}
