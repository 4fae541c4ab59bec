package answer

import "testing"

func TestAdviceRoundsUpALittle(t *testing.T) {
	for seconds, want := range map[int64]string{
		1: "1 second", 120: "120 seconds", 121: "3 minutes", 7200: "120 minutes", 7260: "2 hours and 1 minute", 7261: "2 hours and 2 minutes",
		3*3600 - 1: "3 hours", 2*86400 + 1: "2 days and 1 hour", 30 * 86400: "30 days",
	} {
		if got := string(appendAdvice(nil, seconds)); got != "Try again in "+want+"." {
			t.Errorf("%d: got %q, want %q", seconds, got, want)
		}
	}
}
