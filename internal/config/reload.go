package config

import (
	"context"
	"maps"
	"os"
	"slices"

	"sluice/internal/config/files"
	"sluice/internal/config/watch"
	"sluice/internal/customers/keysfile"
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
	if current.path == "" || current.files.HasPipe() {
		<-ctx.Done()
		return
	}
	state := reloadState{current: current, to: to}
	w := watch.Watcher{Files: current.files, Force: force, Reload: state.reload}
	w.Run(ctx)
}

// A reloadState is what lasts from one reload to the next.
type reloadState struct {
	current  *Config          // the one in force
	rejected *keysfile.Parsed // the last keys that were parsed but not put in force, or nil
	to       Reloader
}

// reload puts the files in force: all together or, failing that, those that are
// good. It returns the files to watch from now on.
func (s *reloadState) reload(now files.Set) files.Set {
	read, err := s.try(now)
	if err == nil {
		return read
	}
	now = now.With(read, slices.Collect(maps.Keys(read)))
	s.applyGoodFiles(now)
	// A load that fails early reads few files, but all those in force must stay watched.
	watched := s.current.files.With(now, slices.Collect(maps.Keys(s.current.files)))
	maps.Copy(watched, read)
	s.to.Failed(err)
	return watched
}

// applyGoodFiles tries each changed file with the others as they are in force, so that
// an error in one holds back no revocation or renewal in another.
func (s *reloadState) applyGoodFiles(now files.Set) {
	c := s.current
	changed := slices.DeleteFunc(now.ChangedFrom(c.files), func(path string) bool { return c.files[path].Info == nil })
	// These change together: a plan and the keys that name it, a certificate and its key.
	groups := append([][]string{{c.path, c.KeysFile}}, c.keyPairs...)
	for _, path := range changed {
		groups = append(groups, []string{path})
	}
	for _, group := range groups {
		// A group of all the changed files is what has just failed.
		if len(group) > 0 && len(group) < len(changed) && s.allChanged(group, now) {
			given := maps.Clone(now) // so that no file is read again
			maps.Copy(given, s.current.files)
			_, _ = s.try(given.With(now, group)) // the caller reports the errors
		}
	}
}

// allChanged reports whether each of the paths now has contents that are not in force.
func (s *reloadState) allChanged(paths []string, now files.Set) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return now[path].Sum == s.current.files[path].Sum })
}

// try loads a config from the given files, and from the disk any others that it
// names, and puts it in force. It returns the files that it read.
func (s *reloadState) try(given files.Set) (files.Set, error) {
	earlier := slices.DeleteFunc([]*keysfile.Parsed{s.current.keys, s.rejected}, func(p *keysfile.Parsed) bool { return p == nil })
	next := &Config{path: s.current.path, overrides: s.current.overrides, ipFiles: s.current.ipFiles}
	err := next.load(given, earlier)
	if err == nil {
		err = s.to.Apply(next, next.files.ChangedFrom(s.current.files))
	}
	switch {
	case err == nil:
		if s.current = next; next.keys == s.rejected {
			s.rejected = nil
		}
	case next.keys != nil && next.keys != s.current.keys:
		s.rejected = next.keys
	}
	return next.files, err
}
