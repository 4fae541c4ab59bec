package accesslog

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/internal/replay/logformat"
)

func TestPackingLosesNothing(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"Mozilla/5.0 (X11)", "Mozilla/5.0", "/articles/1"}))
	rapid.Check(t, func(r *rapid.T) {
		var w packer // shared by two seconds, as it is in a merger
		var data [2]packed
		var want [2][]logformat.Request
		for range rapid.IntRange(1, 12).Draw(r, "requests") {
			second := rapid.IntRange(0, 1).Draw(r, "second")
			request := logformat.Request{
				At: int64(second*1e6 + rapid.IntRange(0, 999_999).Draw(r, "at")), Addr: netip.MustParseAddr("2001:db8::7"),
				Forwarded: text.Draw(r, "forwarded"), Host: text.Draw(r, "host"), Method: "GET", Target: text.Draw(r, "target"), KeyID: text.Draw(r, "key"),
				Headers: []logformat.Header{{Name: "User-Agent", Value: text.Draw(r, "agent")}},
				Units:   text.Draw(r, "units"), Status: 404, Bytes: rapid.Int64().Draw(r, "bytes"), Duration: time.Duration(rapid.Int64().Draw(r, "duration")), Flags: logformat.Own,
			}
			data[second], want[second] = w.add(data[second], &request, 3), append(want[second], request)
		}
		for second, p := range data {
			var got []logformat.Request
			for _, e := range p.unpack(nil, int64(second)) {
				got = append(got, e.Request)
				equal(t, "log", e.log, 3)
			}
			equal(t, "requests", got, want[second])
		}
	})
}

func FuzzExcerpt(f *testing.F) {
	f.Add("\x00\x1b[2J\u009b\xff\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		if shown := excerpt(text); strings.ContainsFunc(shown, func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 }) {
			t.Fatalf("the excerpt %q has a control character", shown)
		}
	})
}
