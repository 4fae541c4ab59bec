package replay

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"sluice/internal/replay/accesslog"
	"sluice/internal/replay/logformat"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text) // a buffer takes everything
	w.Close()
	return b.String()
}

func TestEncodingsGiveOneReport(t *testing.T) {
	t.Parallel()
	yaml, text := oneLimit("rate: 1/s, burst: 2"), logText(repeat(5, 0, "192.0.2.1"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	want := replayTexts(t, yaml, text)
	equal(t, "totals", want.Totals, Totals{Requests: 5, Allowed: 2, Refused: 3})
	for name, variant := range map[string]string{
		"gzip":             gzipped(text),
		"joined gzips":     gzipped(text[:300]) + gzipped(text[300:]),
		"BOM":              "\ufeff" + text,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(text, "\n", " \r\n"),
		"CR":               strings.ReplaceAll(text, "\n", "\r"),
		"blank lines":      strings.ReplaceAll(text, "\n", "\n \n"),
		"no final newline": strings.TrimSpace(text),
	} {
		equal(t, name, replayTexts(t, yaml, variant), want)
	}
}

func TestUnreadableLinesAreCountedAndShownSafely(t *testing.T) {
	t.Parallel()
	good := logText(repeat(1, 0, "192.0.2.1"))
	long := strings.Repeat("x", 3*64<<10)
	text := good + "\n\x1b[2J\u202e\xff\n" + long + good + good + strings.Repeat("junk\n", 6) + long
	report := replayTexts(t, oneLimit("rate: 10/s"), text)
	equal(t, "requests and skipped", []int64{report.Requests, report.Skipped}, []int64{2, 9})
	equal(t, "samples", len(report.Unreadable), 5)
	equal(t, "first samples", report.Unreadable[:3], []accesslog.Unreadable{
		{File: "0.log", Line: 3, Reason: "not in a known format", Text: `\x1b[2J\u202e\xff`},
		{File: "0.log", Line: 4, Reason: "longer than 64 KiB", Text: long[:100] + "…"},
		{File: "0.log", Line: 6, Reason: "not in a known format", Text: "junk"},
	})
}

func TestBadLogsAreErrors(t *testing.T) {
	t.Parallel()
	good := logText(repeat(3, 0, "192.0.2.1"))
	zipped := gzipped(good)
	for _, c := range []struct {
		texts []string
		want  string
	}{
		{[]string{good, "\nhello\n"}, "1.log has no readable line\n  1.log:2: not in a known format: hello\n" + logformat.Help},
		{[]string{"", "\n"}, "the input has no readable line about a request\n" + logformat.Help},
		{[]string{`{"a":1}`}, "the input has no readable line about a request\n  0.log:1: JSON that is not a request in a known format: {\"a\":1}\n" + logformat.Help},
		{[]string{zipped[:len(zipped)-4]}, "cannot read 0.log after line 3: unexpected EOF"},
		{[]string{"\x1f\x8b is all it has of gzip"}, "cannot read 0.log: gzip: invalid header"},
	} {
		_, err := Run(t.Context(), Options{Table: loadTable(t, oneLimit("rate: 10/s")), Logs: textLogs(c.texts...)})
		if err == nil || err.Error() != c.want {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestProgressAndCancelWhileTheInputStalls(t *testing.T) {
	table, text := loadTable(t, oneLimit("rate: 10/s")), logText(repeat(3, 0, "192.0.2.1"))
	synctest.Test(t, func(t *testing.T) {
		stalled, w := io.Pipe()
		defer w.Close()
		ctx, cancel := context.WithTimeout(t.Context(), progressInterval+time.Millisecond)
		defer cancel()
		var seen []int64
		_, err := Run(ctx, Options{
			Table: table, Logs: []accesslog.Log{{Name: "stdin", Reader: io.MultiReader(strings.NewReader(text), stalled)}},
			Progress: func(bytes, requests int64) { seen = append(seen, bytes, requests) },
		})
		equal(t, "cancelled", errors.Is(err, context.DeadlineExceeded), true)
		equal(t, "progress with three requests read and none replayed", seen, []int64{int64(len(text)) / 4, 0})
	})
}

func TestLogThatGoesBackStartsAfresh(t *testing.T) {
	t.Parallel()
	rush := func(from int) []hit {
		var hits []hit
		for s := range 1010 {
			hits = append(hits, repeat(1, time.Duration(from+s)*time.Second, "192.0.2.1")...)
		}
		return append(hits, repeat(6, time.Duration(from+1020)*time.Second, "192.0.2.9")...)
	}
	report := replaySmall(t, oneLimit("rate: 1/s, burst: 4"), 0, exactClients, logText(slices.Concat(rush(86400), rush(0))))
	equal(t, "refused and late", []int64{report.Refused, report.Late}, []int64{4, 0})
	equal(t, "burst", report.Limits[0].SmallestBurst.All, 6)
	equal(t, "from", report.From, epoch)
	wantNote(t, report, "goes back in time in 1 place")
}
