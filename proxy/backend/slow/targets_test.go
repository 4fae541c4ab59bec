package slow

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestMarkCoversItsPathUnlessThatAlsoServesPages(t *testing.T) {
	for marked, want := range map[string]map[string]Size{
		"/video.mp4":            {"/video.mp4": Unfit, "/video.mp4?r=7": Unfit, "/other.mp4": Usual, "/": Usual},
		"/index.php":            {"/index.php": Usual, "/index.php?title=About": Usual},
		"/index.php?download=1": {"/index.php?download=1": Unfit, "/index.php?title=About": Usual, "/index.php": Usual},
	} {
		synctest.Test(t, func(t *testing.T) {
			var targets Targets
			targets.NoteSmall("/index.php?title=Home")
			targets.Mark(marked, Unfit)
			targets.Mark(marked, Large)
			for target, size := range want {
				if got := targets.SizeOf(target); got != size {
					t.Errorf("%s has size %d, want %d", target, got, size)
				}
			}
			if time.Sleep(rememberFor); targets.SizeOf(marked) != Usual || targets.marks != nil {
				t.Error("the marks have not ended")
			}
		})
	}
}

func TestNewestMarkIsKeptAmongTenTimesTooMany(t *testing.T) {
	var targets Targets
	for i := range 10 * maxMarks {
		target := "/" + strconv.Itoa(i)
		if targets.Mark(target, Large); targets.SizeOf(target) != Large {
			t.Fatalf("%s has no mark", target)
		}
	}
}
