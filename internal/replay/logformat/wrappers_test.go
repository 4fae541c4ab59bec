package logformat

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

var testPrefixes = []string{
	"web-1  | ",
	"\x1b[36mshop_web_1  |\x1b[0m ",
	"\x1b[32mweb-1  | \x1b[0m",
	"web-1  | 2026-03-02T15:04:05.123456789Z ",
	"web.1.x8k2@node-1    | ",
	"[pod/web-5d8f/nginx] ",
	"2026-03-02T15:04:05.123456789Z ",
	"2026-03-02T15:04:05.123456789+01:00 stdout F ",
	"Mar  2 15:04:05 host nginx: ",
	"Mar 02 15:04:05.123456 10.0.0.9 docker/web[812]: ",
	"Mar 12 15:04:05 host docker-compose[812]: web-1  | ",
	"<190>Mar  2 15:04:05 nginx: ",
	"2026-03-02T15:04:05.123456+01:00 host nginx[812]: ",
	"haproxy[812]: ",
	"<134>1 2026-03-02T15:04:05Z host nginx 812 - - \ufeff",
	`<134>1 2026-03-02T15:04:05Z host nginx 812 - [a b="c\] d"][e f="g"] `,
}

func dockerLine(stream, text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":"2026-03-02T15:04:05.1Z"}`+"\n", quoted, stream)
}

func TestWrappersChangeNothing(t *testing.T) {
	for _, c := range fixtures {
		layout, log := mustLayout(t, c.layout), fixture(t, c.file)
		wrap := func(wrap func(line string) string) {
			var wrapped strings.Builder
			for line := range strings.Lines(log) {
				wrapped.WriteString(wrap(line))
			}
			wantRead(t, layout, wrapped.String(), c.want)
		}
		for _, prefix := range testPrefixes {
			wrap(func(line string) string { return prefix + line })
		}
		wrap(func(line string) string { return dockerLine("stdout", line) })
	}
}

func TestSplitLinesAreJoined(t *testing.T) {
	line := `192.0.2.7 - - ` + testRequest + ` "-" "a b" "` + strings.Repeat("x", 20_000) + "\"\n"
	want := errFormat.Error() + "\n" + read(nil, line)
	wantRead(t, nil, dockerLine("stdout", line[:16384])+dockerLine("stderr", "oops\n")+dockerLine("stdout", line[16384:]), want)

	cri := func(tags, text string) string { return "2026-03-02T15:04:05Z " + tags + " " + text + "\n" }
	split := strings.Index(line, "a b") + 2 // the first piece ends in a space
	wantRead(t, nil, cri("stdout P", line[:split])+cri("stderr F", "oops")+cri("stdout F", line[split:]), want)
	wantRead(t, nil, strings.Repeat(cri("stdout P", line[:16384]), 9)+cri("stdout F", "")+cri("stdout F", line), ErrTooLong.Error()+"\n"+read(nil, line))
}
