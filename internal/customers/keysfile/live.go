package keysfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"sluice/internal/config/files"
	"sluice/internal/config/yamldoc"
	"sluice/internal/customers"
	"sluice/proxy/identity"
)

// A Live is a serving process's copy of the keys file. It implements customers.Live.
// Reloads bring it other programs' edits, and its own take effect without one.
// The zero value needs an Adopt before any other call.
type Live struct {
	current atomic.Pointer[loaded]

	editing sync.Mutex // held through an edit or an Adopt
	edited  bool       // the copy comes from an edit, so a reload may bring an older file
	version version    // of the file that the copy comes from

	mu      sync.Mutex
	waiting []*request
}

// loaded is the identity.KeyStore of one config. Each has its own, so that a plan
// and the keys that name it change in one step.
type loaded struct {
	file  File
	index atomic.Pointer[customers.Index]
}

func (l *loaded) Find(secret string, now time.Time) (identity.Customer, bool) {
	return l.index.Load().Find(secret, now)
}

func (l *loaded) Customer(id identity.KeyID) (identity.Customer, bool) {
	return l.index.Load().Customer(id)
}

func (l *loaded) KeysByPlan() map[string]int { return l.index.Load().KeysByPlan() }

func (l *loaded) Ready() bool { return true }

// Adopt takes a config's keys file, if apply can put the config in force with the
// given store. Parsed is nil where there is no file, and so is f's path without api_keys.
func (l *Live) Adopt(f File, parsed *Parsed, apply func(identity.KeyStore) error) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	if parsed == nil {
		parsed = &Parsed{Index: new(contents).index()}
	}
	// The reload may have read the file before an edit, and must not bring back a key that
	// this revoked. The file has changed since then, so another reload follows.
	outdated := l.edited && l.current.Load().file.Path == f.Path && files.Read(f.Path, MaxFileSize).Sum != parsed.sum
	f.needsVariables = true
	next := &loaded{file: f}
	if next.index.Store(parsed.Index); outdated {
		next.index.Store(l.Index())
	}
	if err := apply(next); err != nil {
		return err
	}
	l.current.Store(next)
	l.edited, l.version = outdated, version{pieces: parsed.pieces}
	if !outdated {
		l.version.sum = parsed.sum
	}
	return nil
}

// Index returns the copy as it is now.
func (l *Live) Index() *customers.Index { return l.current.Load().index.Load() }

// Plans returns the plans in force.
func (l *Live) Plans() customers.Plans { return l.current.Load().file.Plans }

// Status returns the copy's state.
func (l *Live) Status() customers.Status {
	if l.current.Load().file.Path == "" {
		return customers.Status{Ready: true}
	}
	return customers.StatusOf("file", l.Index(), l.Plans())
}

// Restore has nothing to do, since the copy follows the file wherever that goes.
func (l *Live) Restore(context.Context) (int, error) {
	return 0, customers.Errorf(customers.ErrConflict, "only customers in Redis can be restored, and these are in the keys file")
}

// A request is a change that waits for its turn.
type request struct {
	id     string
	change customers.Change
	err    error
	done   chan struct{} // closed once err is final
}

// Update lets all changes that are waiting share one edit, since that costs about the same for one as for many.
func (l *Live) Update(_ context.Context, id string, change customers.Change) error {
	own := &request{id: id, change: change, done: make(chan struct{})}
	l.mu.Lock()
	l.waiting = append(l.waiting, own)
	first := len(l.waiting) == 1
	l.mu.Unlock()
	if first {
		l.editWaiting()
	}
	<-own.done
	return own.err
}

// editWaiting takes its turn, and then makes the changes that have gathered meanwhile.
func (l *Live) editWaiting() {
	l.editing.Lock()
	defer l.editing.Unlock()
	l.mu.Lock()
	batch := l.waiting
	l.waiting = nil
	l.mu.Unlock()
	err := l.edit(batch)
	for _, r := range batch {
		r.err = cmp.Or(err, r.err)
		close(r.done)
	}
}

func (l *Live) edit(batch []*request) error {
	current := l.current.Load()
	var ids []string
	for _, r := range batch {
		ids = append(ids, r.id)
	}
	after, err := current.file.edit(ids, l.version, func(d *document) (c changes, _ error) {
		// A reload refuses such a file too, so the copy may be all that is left of the customers.
		if d.blank && len(current.index.Load().CustomersByPlan()) > 0 {
			return c, customers.Errorf(customers.ErrConflict,
				"%s is missing or empty, and a change would drop the customers that this instance still serves: put the file back, or save them with GET /api/export", current.file.Path)
		}
		for _, r := range batch {
			r.err = c.add(d, r.id, r.change)
		}
		return c, d.errors()
	})
	if err != nil {
		return err
	}
	current.index.Store(current.indexAfter(after, ids))
	l.edited, l.version = true, version{sha256.Sum256([]byte(after.text)), after.pieces}
	return nil
}

// indexAfter returns the customers in a file after an edit of some ids. The index in force
// stays as it is, since a reload uses that again if the file is put back.
func (l *loaded) indexAfter(e edited, ids []string) *customers.Index {
	switch {
	case e.whole:
		return e.contents.index()
	case !e.wasKnown:
		c, _ := l.file.read(new(yamldoc.Report), e.text, e.pieces)
		return c.index()
	}
	index := l.index.Load().Clone()
	for _, id := range ids {
		if line := customers.Encode(e.contents.record(id)); line != index.Line(id) {
			_, _ = index.Set(id, line) // the line is well formed
		}
	}
	return index
}
