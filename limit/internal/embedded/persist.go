package embedded

import (
	"errors"

	"go.uber.org/zap"

	"sluice/limit/internal/embedded/statefile"
	"sluice/limit/internal/script"
)

// Persist loads the quota counts in the file and saves them there from now on.
func (s *Store) Persist(path string) error {
	s.fileMu.Lock()
	defer s.fileMu.Unlock()
	if s.file != nil {
		return nil
	}
	file, records, err := statefile.Open(path)
	if err != nil {
		return err
	}
	s.file = file
	s.mu.Lock()
	defer s.mu.Unlock()
	s.space.Track(script.IsQuota, records)
	return nil
}

// Tidy frees expired keys, so that an idle store empties, and saves the quota counts.
func (s *Store) Tidy() {
	s.mu.Lock()
	s.space.SetTime(s.clock())
	s.space.Sweep(5000)
	s.mu.Unlock()

	s.fileMu.Lock()
	defer s.fileMu.Unlock()
	err := s.save()
	switch {
	case err != nil && !s.failing:
		s.log.Error("cannot save quota counts; still counting in memory", zap.Error(err))
	case err == nil && s.failing:
		s.log.Info("quota counts are being saved again")
	}
	s.failing = err != nil
}

// save writes the counts that have changed. The caller holds fileMu.
func (s *Store) save() error {
	if s.file == nil {
		return nil
	}
	s.mu.Lock()
	changes := s.space.Changes()
	s.mu.Unlock()
	err := s.file.Save(changes)
	if err != nil {
		s.mu.Lock()
		s.space.Unsaved(changes)
		s.mu.Unlock()
	}
	return err
}

// Close saves the counts and unlocks the file.
func (s *Store) Close() error {
	s.fileMu.Lock()
	defer s.fileMu.Unlock()
	if s.file == nil {
		return nil
	}
	err := errors.Join(s.save(), s.file.Close())
	s.file = nil
	return err
}
