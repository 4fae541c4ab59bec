package keyspace

import (
	"strconv"
	"testing"
)

func TestUnsavedChangesAreBounded(t *testing.T) {
	s := New(10, 1000)
	s.Track(func(string) bool { return true })
	for i := range maxChanges + 1 {
		if i%50_000 == 0 {
			names, _ := s.Changes()
			s.Unsaved(names)
		}
		s.noteChange(strconv.Itoa(i))
	}
	for range 2 { // also after a save has failed
		names, all := s.Changes()
		if len(names) > 0 || !all {
			t.Fatalf("%d names are kept, and all is %v", len(names), all)
		}
		s.Unsaved(names)
	}
}
