package embedded

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"sluice/limit/internal/embedded/keyspace"
	"sluice/limit/internal/embedded/statefile"
	"sluice/limit/internal/script"
)

const (
	saveInterval = 400 * time.Millisecond
	// rewritePause is the time after a failed rewrite before the next, as each may write the whole store.
	rewritePause = 2 * time.Second
	// DiskWait bounds the time for which a start, reload or shutdown waits for the state file.
	DiskWait = 20 * time.Second
)

// A saver writes a Store's changes to its state file, on a goroutine of its own, so that
// a disk that hangs holds nothing else up.
type saver struct {
	store         *Store
	file          *statefile.File
	path          string
	failedRewrite time.Time
	stop          chan struct{}
	stopped       chan error
}

// Persist loads the counts in the file and saves them there from now on.
func (s *Store) Persist(path string) error {
	s.fileMu.Lock()
	defer s.fileMu.Unlock()
	if s.saver != nil {
		return nil
	}
	file, err := s.Load(path)
	if err != nil {
		return err
	}
	s.locked(func() { s.space.Track(script.IsSaved) })
	s.saver = &saver{store: s, file: file, path: path, stop: make(chan struct{}), stopped: make(chan error, 1)}
	go s.saver.run()
	return nil
}

// Load reads the counts in a state file, and returns it open. After an error it has kept none.
func (s *Store) Load(path string) (*statefile.File, error) {
	type result struct {
		file *statefile.File
		err  error
	}
	opened, late := make(chan result), make(chan struct{})
	go func() {
		file, err := statefile.Open(path, func(r keyspace.Record) {
			s.locked(func() {
				select {
				case <-late:
				default:
					s.space.SetTime(s.clock())
					s.space.Load(r)
				}
			})
		})
		select {
		case opened <- result{file, err}:
		case <-late:
			if err == nil {
				_ = file.Close()
			}
		}
	}()
	var r result
	select {
	case r = <-opened:
	case <-time.After(DiskWait):
		close(late)
		r.err = noAnswer(path)
	}
	if r.err != nil {
		for loaded := range s.Saved {
			s.locked(func() { s.space.Delete(loaded.Name) })
		}
	}
	return r.file, r.err
}

func noAnswer(path string) error {
	return fmt.Errorf("state file %s: the disk did not finish within %s", path, DiskWait)
}

// Unsaved reports whether the last write to the state file failed.
func (s *Store) Unsaved() bool { return s.unsaved.Load() }

// Close saves the counts and unlocks the file.
func (s *Store) Close() error {
	s.fileMu.Lock()
	defer s.fileMu.Unlock()
	saver := s.saver
	if s.saver = nil; saver == nil {
		return nil
	}
	close(saver.stop)
	select {
	case err := <-saver.stopped:
		return err
	case <-time.After(DiskWait):
		return noAnswer(saver.path)
	}
}

func (v *saver) run() {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-v.stop:
			v.failedRewrite = time.Time{}
			v.stopped <- errors.Join(v.save(), v.file.Close())
			return
		case <-ticker.C:
		}
		err := v.save()
		switch failedBefore := v.store.unsaved.Swap(err != nil); {
		case err != nil && !failedBefore:
			v.store.log.Error("cannot save quota counts; still counting in memory", zap.Error(err))
		case err == nil && failedBefore:
			v.store.log.Info("quota counts are being saved again")
		}
	}
}

var errRewriteFailed = errors.New("the state file could not be rewritten")

// save writes what has changed or, if need be, everything.
func (v *saver) save() error {
	s := v.store
	lost, err := v.file.Check()
	if err != nil {
		return err
	}
	if lost {
		s.log.Warn("the state file was deleted or changed, and is written anew", zap.String("state_file", v.path))
	}
	var names map[string]struct{}
	var all bool
	s.locked(func() { names, all = s.space.Changes() })
	mayRewrite := time.Since(v.failedRewrite) >= rewritePause
	switch {
	case all || v.file.NeedsRewrite():
		if err = errRewriteFailed; mayRewrite {
			err = v.rewrite()
		}
	case len(names) > 0:
		err = v.file.Append(s.named(names))
	}
	if err != nil {
		s.locked(func() { s.space.Unsaved(names) })
	} else if mayRewrite && v.file.Bloated() {
		_ = v.rewrite() // the counts are safe, and the file only stays larger
	}
	return err
}

func (v *saver) rewrite() error {
	err := v.file.Rewrite(v.store.Saved)
	if err != nil {
		v.failedRewrite = time.Now()
	}
	return err
}
