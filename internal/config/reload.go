package config

import (
	"maps"
	"slices"
)

// reload puts the files in force: all together or, failing that, those that are good.
func (w *watcher) reload(files sources) {
	read, err := w.try(files)
	w.seen = read
	if err == nil {
		return
	}
	w.salvage(files)
	// A load that fails early reads few files, but a save of any deserves an answer.
	w.seen = w.current.sources.with(files, slices.Collect(maps.Keys(w.current.sources)))
	maps.Copy(w.seen, read)
	w.to.Failed(err)
}

// salvage tries each changed file with the others as they are in force, so that
// a fault in one holds back no revocation or renewal in another.
func (w *watcher) salvage(files sources) {
	c := w.current
	changed := slices.DeleteFunc(files.changedFrom(c.sources), func(path string) bool { return c.sources[path].info == nil })
	// These change together: a plan and the keys that name it, a certificate and its key.
	groups := [][]string{{c.path, c.KeysFile}, c.keyPair}
	for _, path := range changed {
		groups = append(groups, []string{path})
	}
	for _, group := range groups {
		// A group of all the changed files is what has just failed.
		if len(group) > 0 && len(group) < len(changed) && w.allWait(group, files) {
			_, _ = w.try(w.current.sources.with(files, group)) // the caller reports the faults
		}
	}
}

// allWait reports whether each of the paths has contents in files that are not in force.
func (w *watcher) allWait(paths []string, files sources) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return files[path].sum == w.current.sources[path].sum })
}

// try loads a config from the given files, and from the disk any others that it
// names, and puts it in force. It returns the files that it read.
func (w *watcher) try(given sources) (sources, error) {
	b := newBuilder(w.current.path, w.current.overrides)
	b.given, b.knownKeys = given, []keySet{w.current.keys, w.tried}
	next, err := b.load()
	if err == nil {
		err = w.to.Apply(next, next.sources.changedFrom(w.current.sources))
	}
	switch keys := b.config.keys; {
	case err == nil:
		if w.current = next; keys.from.equal(w.tried.from) {
			w.tried = keySet{}
		}
	case keys.from.file != "" && !keys.from.equal(w.current.keys.from):
		w.tried = keys
	}
	return b.config.sources, err
}

// with returns a copy of s in which the paths are as in newer, if it has them.
func (s sources) with(newer sources, paths []string) sources {
	mixed := maps.Clone(s)
	for _, path := range paths {
		if file, ok := newer[path]; ok {
			mixed[path] = file
		}
	}
	return mixed
}
