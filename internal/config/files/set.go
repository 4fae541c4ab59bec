package files

import (
	"maps"
	"os"
	"slices"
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

// Reread reads the files again.
func (s Set) Reread() Set {
	now := Set{}
	for path, was := range s {
		now[path] = Read(path, was.limit)
	}
	return now
}

// ChangedFrom returns the paths of the files whose contents are not those in old.
func (s Set) ChangedFrom(old Set) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(path string) bool { return s[path].Sum == old[path].Sum })
}

// Modified reports, without reading them, whether any file was written or replaced.
func (s Set) Modified() bool {
	for path, was := range s {
		now := Stat(path)
		if now == nil && was.Info == nil {
			continue
		}
		if !os.SameFile(now, was.Info) || now.Size() != was.Info.Size() || !now.ModTime().Equal(was.Info.ModTime()) {
			return true
		}
	}
	return false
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
