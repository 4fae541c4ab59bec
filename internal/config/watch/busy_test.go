//go:build unix

package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sluice/internal/config/files"
	"sluice/test/testkit"
)

// A site is files a and b under a watcher that polls on a fake clock.
type site struct {
	a, b    string
	force   chan os.Signal
	inForce atomic.Pointer[files.Set]
}

func watchSite(t *testing.T, text string, isList bool) *site {
	s := &site{a: filepath.Join(t.TempDir(), "a"), b: filepath.Join(t.TempDir(), "b"), force: make(chan os.Signal)}
	set := files.Set{}
	for _, path := range []string{s.a, s.b} {
		write(t, path, text)
		file := files.Read(path, 8<<20)
		file.IsList = isList
		set[path] = file
	}
	s.inForce.Store(&set)
	w := Watcher{Files: set, Force: s.force, Reload: func(now files.Set) files.Set {
		s.inForce.Store(&now)
		return now
	}}
	go w.run(t.Context(), &notifier{}, time.Tick(gatherTime))
	synctest.Wait()
	return s
}

func (s *site) file(path string) files.Snapshot {
	synctest.Wait()
	return (*s.inForce.Load())[path]
}

func (s *site) text(path string) string { return string(s.file(path).Data) }

func TestAFileThatKeepsChangingIsNeverASecondBehind(t *testing.T) {
	for name, isList := range map[string]bool{"replaced": false, "a list that grows in place": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := watchSite(t, "", isList)
				for n := 1; n <= 30; n++ {
					if text := strings.Repeat("line\n", n); isList {
						write(t, s.a, text)
					} else {
						write(t, s.a+".new", text)
						testkit.Must(t, os.Rename(s.a+".new", s.a))
					}
					time.Sleep(199 * time.Millisecond)
					if lines := strings.Count(s.text(s.a), "\n"); lines < n-4 {
						t.Fatalf("version %d is in force, and %d is on disk", lines, n)
					}
				}
			})
		})
	}
}

func TestAHalfWrittenFileIsNotTakenAndHoldsBackNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := watchSite(t, "old\n", true)
		testkit.Must(t, os.Remove(s.a))
		write(t, s.b, "new")
		for n := 1; n <= 30; n++ {
			write(t, s.a, strings.Repeat("half\n", n))
			time.Sleep(199 * time.Millisecond)
			if a, b := s.text(s.a), s.text(s.b); a != "old\n" || n >= 4 && b != "new" {
				t.Fatalf("after %d writes, %q and %q are in force", n, a, b)
			}
		}
		write(t, s.b, "forced")
		if s.force <- syscall.SIGHUP; s.text(s.b) != "forced" {
			t.Error("a signal did not reload at once")
		}
	})
}

func TestAPipeInAFilesPlaceIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := watchSite(t, "old", false)
		testkit.Must(t, os.Remove(s.a))
		testkit.Must(t, syscall.Mkfifo(s.a, 0o600))
		write(t, s.b, "new")
		time.Sleep(time.Second)
		if err := s.file(s.a).Err; fmt.Sprint(err) != "it is not a regular file" || s.text(s.b) != "new" {
			t.Errorf("got %v and %q", err, s.text(s.b))
		}
	})
}

func TestALargeFileIsReadOnlyWhenItChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := strings.Repeat("x", 2<<20)
		s := watchSite(t, large, false)
		// Only reading the file could find this edit, which keeps its size and time.
		was := s.file(s.a).Info.ModTime()
		write(t, s.a, "y"+large[1:])
		testkit.Must(t, os.Chtimes(s.a, was, was))
		write(t, s.b, large+"more")
		time.Sleep(time.Second)
		changed := s.text(s.b) == large+"more"
		s.force <- syscall.SIGHUP
		if time.Sleep(time.Second); !changed || s.text(s.a) != large {
			t.Errorf("the changed file was read: %t; the unchanged one: %t", changed, s.text(s.a) != large)
		}
	})
}
