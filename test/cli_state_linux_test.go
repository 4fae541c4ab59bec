package test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"sluice/test/harness"
)

func TestCountsAreSavedOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, yearlyQuota)
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	limitFiles(50) // the header, and a part of a record
	expectSeries(t, s, "/", 200, 200)
	s.WaitLog("cannot save quota counts")
	limitFiles(unix.RLIM_INFINITY)
	s.WaitLog("being saved again")
	s.Signal(os.Kill)
	s.Wait()
	expectSeries(t, harness.Start(t, yearlyQuota, harness.Dir(s.Dir)), "/", 200, 429)
}
