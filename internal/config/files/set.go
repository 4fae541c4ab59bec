package files

import (
	"maps"
	"slices"
	"time"
)

// A Set is the files that a load read or tried to, by path.
type Set map[string]Snapshot

// HasPipe reports whether any of the files cannot be read again.
func (s Set) HasPipe() bool {
	for _, file := range s {
		if file.Info != nil && !file.Info.Mode().IsRegular() {
			return true
		}
	}
	return false
}

// Reread is [Snapshot.Reread] for all the files at once. One that takes more
// than half a second, as on a dead mount, stays as it was.
func (s Set) Reread() Set {
	type result struct {
		path string
		file Snapshot
	}
	results := make(chan result, len(s))
	for path, was := range s {
		go func() { results <- result{path, was.Reread(path)} }()
	}
	now, timeout := maps.Clone(s), time.After(500*time.Millisecond)
	for range s {
		select {
		case r := <-results:
			now[r.path] = r.file
		case <-timeout:
			return now
		}
	}
	return now
}

// ChangedFrom returns the paths of the files whose contents are not those in old.
func (s Set) ChangedFrom(old Set) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(path string) bool { return s[path].Sum == old[path].Sum })
}

// With returns a copy of s in which the paths are as in newer, if it has them.
func (s Set) With(newer Set, paths []string) Set {
	mixed := maps.Clone(s)
	for _, path := range paths {
		if file, ok := newer[path]; ok {
			mixed[path] = file
		}
	}
	return mixed
}
